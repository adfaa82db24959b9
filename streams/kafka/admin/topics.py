"""The topics, and how they are set up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

RETRY, TRENDS_TABLE = "retry", "window"
_DAY_MS = 86_400_000
_POST_DAYS = 7
_URGENT_REASONS = ("match", "recheck")
# Room for a record's key, headers and framing.
RECORD_OVERHEAD = 16_384
_HOSTED_MESSAGE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Topics:
    prefix: str
    own_posts: str | None
    """The platform's own topic of posts, which we read and never create."""
    partitions: int
    retention_days: float
    """The longest that a topic of ours keeps a post's words or id, segments included."""
    label_retention_days: float
    dead_letter_retention_days: float
    queue_days: float
    trend_days: float
    max_post_bytes: int
    fits_hosted_clusters: bool
    """Whether a new posts topic is limited to the messages that those accept."""

    @property
    def posts(self) -> str:
        return self.own_posts or f"{self.prefix}.posts"

    @property
    def escalations(self) -> str:
        return f"{self.prefix}.escalations"

    @property
    def escalations_in_order(self) -> list[str]:
        """Each kind of escalation has a topic, so that none waits behind a less urgent kind."""
        return [self.escalations_for(reason) for reason in (*_URGENT_REASONS, "risk")]

    def escalations_for(self, reason: str | None) -> str:
        kind = {"spreading": "match", "reported": "recheck"}.get(reason or "", reason)
        return f"{self.escalations}-{kind}" if kind in _URGENT_REASONS else self.escalations

    @property
    def labels(self) -> str:
        return f"{self.prefix}.labels"

    @property
    def dead_letters(self) -> str:
        return f"{self.prefix}.dead-letters"

    @property
    def queue(self) -> str:
        return f"{self.prefix}.queue"

    @property
    def decisions(self) -> str:
        return f"{self.prefix}.decisions"

    @property
    def erasures(self) -> str:
        return f"{self.prefix}.erasures"

    @property
    def database(self) -> str:
        return f"{self.prefix}.database"

    @property
    def cursors(self) -> str:
        return f"{self.prefix}.cursors"

    @property
    def sightings(self) -> str:
        return f"{self.prefix}.sightings"

    @property
    def trends_changelog(self) -> str:
        """Faust names it after its app and its table."""
        return f"{self.group_of('trends')}-{TRENDS_TABLE}-changelog"

    def inputs_of(self, stage: str) -> list[str]:
        """The main one first. A stage with several groups names each as in `deliver.webhook`."""
        inputs = {
            "screen": [self.posts],
            "verify": self.escalations_in_order[::-1],
            "queue": [self.labels, self.decisions, self.dead_letters, self.erasures],
            "deliver": [self.queue],
            "trends": [self.sightings, self.erasures],
            "follow": [self.cursors],
        }
        return inputs[stage.partition(".")[0]]

    def partitions_of(self, topic: str) -> int:
        return (
            1 if topic in {self.sightings, self.trends_changelog, *self._without_posts()} else self.partitions
        )

    def group_of(self, stage: str) -> str:
        return f"{self.prefix}.{stage}"

    def with_personal_data(self) -> list[str]:
        """Of those that we create."""
        return [name for name in self.managed() if name not in self._without_posts()]

    def _without_posts(self) -> set[str]:
        """They are small, and hold no post's words or id."""
        return {self.erasures, self.database, self.cursors}

    def managed(self) -> dict[str, dict[str, str]]:
        """The topics that we create, each with its configuration."""
        # Kafka deletes whole segments, and looks for them only now and then.
        longest = max(self.retention_days - 2, self.retention_days / 3)
        largest = (
            _HOSTED_MESSAGE_BYTES if self.fits_hosted_clusters else self.max_post_bytes + RECORD_OVERHEAD
        )
        posts = _kept(min(_POST_DAYS, longest)) | {"max.message.bytes": str(largest)}
        return ({} if self.own_posts else {self.posts: posts}) | {
            **{name: _kept(min(_POST_DAYS, longest)) for name in self.escalations_in_order},
            self.labels: _kept(min(self.label_retention_days, longest)),
            self.decisions: _kept(min(self.label_retention_days, longest)),
            self.dead_letters: _kept(min(self.dead_letter_retention_days, longest)),
            self.queue: _kept(max(self.queue_days + 1, longest))
            | {
                "cleanup.policy": "compact,delete",
                # What is removed is soon gone, and its tombstone waits for a receiver that is down.
                "max.compaction.lag.ms": _in_milliseconds(1),
                "delete.retention.ms": _in_milliseconds(self.dead_letter_retention_days),
            },
            self.sightings: _kept(min(self.trend_days, longest)),
            self.trends_changelog: _kept(min(self.trend_days, longest))
            | {"cleanup.policy": "compact,delete", "segment.ms": _in_milliseconds(1 / 96)},
            self.erasures: {"retention.ms": "-1"},
            self.database: {"retention.ms": "-1"},
            self.cursors: {"cleanup.policy": "compact", "segment.ms": _in_milliseconds(1 / 24)},
        }


def days_kept(config: Mapping[str, str]) -> float:
    """The longest that such a topic keeps a post. If it is compacted, count from the tombstone."""
    days = {name: int(value) / _DAY_MS for name, value in config.items() if name.endswith(".ms")}
    policy, limits = config.get("cleanup.policy", "delete"), [math.inf]
    if "delete" in policy and days["retention.ms"] >= 0:
        limits.append(days["retention.ms"] + days["segment.ms"])
    if "compact" in policy:
        limits.append(2 * days.get("max.compaction.lag.ms", math.inf) + days.get("delete.retention.ms", 0))
    return min(limits)


def _kept(days: float) -> dict[str, str]:
    return {"retention.ms": _in_milliseconds(days), "segment.ms": _in_milliseconds(min(max(days, 1 / 24), 1))}


def _in_milliseconds(days: float) -> str:
    return str(round(days * _DAY_MS))
