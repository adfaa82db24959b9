"""The least that each worker and command must be allowed to do."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from streams.kafka.admin.topics import RETRY, Topics


class Acl(NamedTuple):
    resource: Literal["topic", "group", "transactional-id"]
    name: str
    operation: Literal["Read", "Write", "Describe", "DescribeConfigs"]
    pattern: Literal["literal", "prefixed"] = "literal"

    def __str__(self) -> str:
        return f"{self.operation} on {self.resource} {self.name}{'*' * (self.pattern == 'prefixed')}"


def acls_by_role(topics: Topics) -> dict[str, list[Acl]]:
    """A role is a worker, `follow`, `retry` for `dead-letters --retry`, or `commands` for all the rest."""

    def loop(stage: str, *outputs: str) -> list[Acl]:
        return [
            *_on_topics("Read", *topics.inputs_of(stage)),
            *_on_topics("Write", *outputs, topics.dead_letters),
            Acl("group", topics.group_of(stage), "Read"),
            Acl("transactional-id", f"{topics.group_of(stage)}.", "Write", "prefixed"),
        ]

    escalations = topics.escalations_in_order
    binding = [*_on_topics("Read", topics.database), *_on_topics("Write", topics.database)]
    workers = {
        "screen": [
            *loop("screen", topics.labels, *escalations, topics.erasures, topics.sightings),
            *_on_topics("Read", topics.database),
        ],
        # It also sends posts through again, and looks for those that were deleted while they waited.
        "verify": [
            *loop("verify", topics.labels, *escalations),
            *binding,
            *_on_topics("Read", topics.posts, topics.labels, topics.erasures),
        ],
        "queue": [
            *loop("queue", topics.queue, topics.labels),
            *binding,
            *_on_topics("Read", topics.queue),
            Acl("transactional-id", topics.group_of("queue"), "Write"),
        ],
        "deliver": [*loop("deliver"), Acl("group", f"{topics.group_of('deliver')}.", "Read", "prefixed")],
        "trends": [
            *_on_topics("Read", *topics.inputs_of("trends"), topics.trends_changelog),
            *_on_topics("Write", topics.trends_changelog),
            *binding,
            Acl("group", topics.group_of("trends"), "Read"),
            Acl("transactional-id", f"{topics.group_of('trends')}.", "Write", "prefixed"),
        ],
        "follow": [
            *_on_topics("Read", topics.cursors),
            *_on_topics("Write", topics.posts, topics.cursors),
            Acl("transactional-id", f"{topics.group_of('follow')}.", "Write", "prefixed"),
        ],
    }
    every_topic = {topics.posts, *topics.managed()}
    written = *escalations, topics.decisions, topics.erasures
    retry = [
        *_on_topics("Read", *every_topic),
        *_on_topics("Write", topics.labels, topics.dead_letters, topics.sightings, *written),
        Acl("group", topics.group_of(RETRY), "Read"),
        Acl("transactional-id", topics.group_of(RETRY), "Write"),
    ]
    commands = [
        *_on_topics("Read", *every_topic),
        *_on_topics("Write", topics.posts, topics.database, *written),
        Acl("topic", f"{topics.prefix}.", "DescribeConfigs", "prefixed"),
        Acl("group", f"{topics.prefix}.", "Describe", "prefixed"),
    ]
    return workers | {"commands": commands, "retry": retry}


def roles_by_acl(topics: Topics, roles: Iterable[str] | None = None) -> dict[Acl, list[str]]:
    """Each ACL once, with those of the roles that need it. By default, of all roles."""
    table = acls_by_role(topics)
    needed: dict[Acl, list[str]] = {}
    for role in roles or table:
        for acl in table[role]:
            needed.setdefault(acl, []).append(role)
    return dict(sorted(needed.items()))


def _on_topics(operation: Literal["Read", "Write"], *names: str) -> list[Acl]:
    return [Acl("topic", name, operation) for name in names]
