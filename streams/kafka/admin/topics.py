"""The topics, and how they are set up."""

from dataclasses import dataclass

RETRY = "retry"
_DAY_MS = 86_400_000
# Room for a record's key, headers and framing.
RECORD_OVERHEAD = 16_384


@dataclass(frozen=True)
class Topics:
    prefix: str
    own_posts: str | None
    """The platform's own topic of posts, which we read and never create."""
    partitions: int
    label_retention_days: float
    dead_letter_retention_days: float
    max_post_bytes: int

    @property
    def posts(self) -> str:
        return self.own_posts or f"{self.prefix}.posts"

    @property
    def escalations(self) -> str:
        return f"{self.prefix}.escalations"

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

    def input_of(self, stage: str) -> str:
        inputs = {
            "screen": self.posts,
            "verify": self.escalations,
            "queue": self.labels,
            "deliver": self.queue,
        }
        return inputs[stage]

    def group_of(self, stage: str) -> str:
        return f"{self.prefix}.{stage}"

    def managed(self) -> dict[str, dict[str, str]]:
        """The topics that we create, each with its configuration."""
        posts = {self.posts: {"max.message.bytes": str(self.max_post_bytes + RECORD_OVERHEAD)}}
        return ({} if self.own_posts else posts) | {
            self.escalations: {},
            self.labels: {"retention.ms": _in_milliseconds(self.label_retention_days)},
            self.decisions: {"retention.ms": _in_milliseconds(self.label_retention_days)},
            self.dead_letters: {"retention.ms": _in_milliseconds(self.dead_letter_retention_days)},
            self.queue: {
                "cleanup.policy": "compact",
                # What is removed is soon gone, and its tombstone waits for a receiver that is down.
                "max.compaction.lag.ms": _in_milliseconds(1),
                "delete.retention.ms": _in_milliseconds(self.dead_letter_retention_days),
            },
        }


def _in_milliseconds(days: float) -> str:
    return str(round(days * _DAY_MS))
