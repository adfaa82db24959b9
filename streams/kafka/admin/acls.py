"""The least that each worker and command must be allowed to do."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from streams.kafka.admin.topics import RETRY, Topics


class Acl(NamedTuple):
    resource: Literal["topic", "group", "transactional-id"]
    name: str
    operation: Literal["Read", "Write", "Describe"]
    pattern: Literal["literal", "prefixed"] = "literal"

    def __str__(self) -> str:
        return f"{self.operation} on {self.resource} {self.name}{'*' * (self.pattern == 'prefixed')}"


def acls_by_role(topics: Topics) -> dict[str, list[Acl]]:
    """A role is a worker, `retry` for `dead-letters --retry`, or `commands` for all the rest."""

    def member(stage: str) -> list[Acl]:
        return [*_on_topics("Read", topics.input_of(stage)), Acl("group", topics.group_of(stage), "Read")]

    def loop(stage: str, *outputs: str) -> list[Acl]:
        transactions = Acl("transactional-id", f"{topics.group_of(stage)}.", "Write", "prefixed")
        return [*member(stage), *_on_topics("Write", *outputs, topics.dead_letters), transactions]

    workers = {
        "screen": loop("screen", topics.labels, topics.escalations),
        "verify": loop("verify", topics.labels),
        "queue": [
            *member("queue"),
            *_on_topics("Read", topics.decisions, topics.queue),
            *_on_topics("Write", topics.queue, topics.dead_letters),
            Acl("transactional-id", topics.group_of("queue"), "Write"),
        ],
        "deliver": loop("deliver"),
    }
    read_all = _on_topics("Read", *{topics.posts, *topics.managed()})
    retry = [
        *read_all,
        *_on_topics("Write", topics.labels, topics.escalations, topics.decisions, topics.dead_letters),
        Acl("group", topics.group_of(RETRY), "Read"),
        Acl("transactional-id", topics.group_of(RETRY), "Write"),
    ]
    commands = [
        *read_all,
        *_on_topics("Write", topics.posts, topics.escalations, topics.decisions),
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
