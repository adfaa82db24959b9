"""The tables. A change needs a migration, and a new `REVISION`.

A post is known by `key_of` its id. So an id is stored only inside the records that erasure removes.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    TypeDecorator,
)

from streams.core.events import EARLIEST, LATEST

REVISION = "3"

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class Moment(TypeDecorator[datetime]):
    """Microseconds since 1970. As text, SQLite would take three times the room."""

    impl, cache_ok = BigInteger, True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (min(max(value, EARLIEST), LATEST) - _EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MICROSECOND


class AnyText(TypeDecorator[str]):
    """Text from users, as UTF-8 bytes: PostgreSQL's own text cannot hold a NUL."""

    impl, cache_ok = LargeBinary, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.encode()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else value.decode()


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _index_where_set(column: Column[Any], *others: Column[Any]) -> None:
    is_set = column.is_not(None)
    Index(
        f"ix_{column.table.name}_{column.name}", column, *others, sqlite_where=is_set, postgresql_where=is_set
    )


metadata = MetaData()

installation = Table(
    "installation",
    metadata,
    _key("id", Text),
    _required("is_bound", Boolean, doc="Whether a Kafka cluster has this id on record."),
    Column("started_at", Moment, doc="When a queue worker first used it."),
    Column("upgraded_at", Moment, doc="The same time, if a release without a database had run before."),
    Column("removed_before", Moment, doc="Retention has removed events from before this."),
    _required("publisher", BigInteger, doc="Each publisher of the queue takes the next number."),
    _required("claims_revision", BigInteger, doc="Goes up whenever a decided claim changes."),
    _required("evidence_revision", BigInteger, doc="The last of those that has reached the evidence."),
)
positions = Table(
    "positions",
    metadata,
    _key("topic", Text),
    _key("partition", Integer),
    _required("next_offset", BigInteger, doc="All that is before it has been stored."),
)

events = Table(
    "events",
    metadata,
    # The numbers come first, or PostgreSQL would pad each row.
    _required("id", BigInteger),
    _required("labeled_at", Moment, index=True),
    Column("author", BigInteger, doc="The start of the author's key."),
    _required("post", LargeBinary),
    _required("label", Text),
    _required("reason", Text),
    _required("language", Text),
    _required("body", LargeBinary, doc="The record, compressed."),
    PrimaryKeyConstraint("post", "id"),
)
_index_where_set(events.c.author)

# Most posts have one `screen` event and nothing else. That event is their state, and they have no row here.
posts = Table(
    "posts",
    metadata,
    _key("post", LargeBinary),
    Column("event", BigInteger, doc="The event that stands. The next three columns are copied from it."),
    Column("label", Text),
    Column("reason", Text),
    Column("language", Text),
    _required("labeled_at", Moment, index=True),
    Column("claim_id", Text),
    Column("decision", Text, doc="The label of the decision that stands."),
    Column("decided_at", Moment),
    _required("is_inherited", Boolean),
    Column("judged", Text, doc="The label that the moderator was shown."),
    Column("waited_seconds", Double, doc="From that label to the decision."),
    Column("entry", AnyText, doc="The post's change of the queue, as it should be on the queue topic."),
    Column("mark", Text, doc="Names that change."),
    Column("published", Text, doc="Names the change that is on the queue topic."),
    Column("changed_at", Moment, doc="Set until the publisher has seen the change."),
    Column("redacted_at", Moment, doc="Set if its events have lost words that the labels topic still has."),
    Column("recheck", Text, doc="Set while a claim's decision calls for another check."),
)
_index_where_set(posts.c.claim_id)
_index_where_set(posts.c.decided_at)
_index_where_set(posts.c.changed_at)
_index_where_set(posts.c.redacted_at)
_index_where_set(posts.c.recheck)

# Narrow, because the order of the queue is worked out from all of its rows.
items = Table(
    "items",
    metadata,
    _key("post", LargeBinary),
    _required("post_id", AnyText),
    _required("claim_id", Text, index=True),
    _required("tier", Integer, doc="0 is refuted, 1 is matched or spreading, and 2 is the rest."),
    _required("risk", Double),
    _required("labeled_at", Moment),
    _required("expires_at", Moment, index=True),
)
hourly_counts = Table(
    "hourly_counts",
    metadata,
    _key("hour", Moment),
    _key("label", Text),
    _key("reason", Text),
    _key("language", Text),
    _required("posts", BigInteger, doc="Those whose standing event is of this hour and kind."),
)

claims = Table(
    "claims",
    metadata,
    _key("id", Text),
    Column("text", AnyText),
    Column(
        "post", LargeBinary, index=True, doc="Whose words the text is. The next two are also that post's."
    ),
    Column("author", LargeBinary, index=True),
    Column("copy_key", Text),
    _required("is_redacted", Boolean, doc="Whether it once had another text, which went with its post."),
    Column("decision", AnyText, doc="The latest decision or undo, without its images."),
    _required("is_reversed", Boolean, doc="Whether that replaced an earlier decision."),
    Column("images", AnyText, doc="That decision's images, as JSON."),
    _required("changed_at", Moment, index=True),
    Column("look_back", Moment, doc="Set until recent posts have been compared with the decision."),
)
_index_where_set(claims.c.look_back)
claim_keys = Table("claim_keys", metadata, _key("key", Text), _required("claim_id", Text, index=True))
# The posts that have an event which matched a decided claim's fact-check.
claim_matches = Table(
    "claim_matches",
    metadata,
    _key("claim_id", Text),
    Column("post", LargeBinary, primary_key=True, index=True),
)
# A trend's id is that of its claim.
trends = Table(
    "trends",
    metadata,
    _key("id", Text),
    _required("raised_at", Moment, index=True),
    _required("kind", Text),
    _required("centre", LargeBinary, doc="The unit vector of its cluster when it was raised, as float16."),
)
trend_posts = Table(
    "trend_posts",
    metadata,
    _key("post", LargeBinary),
    _required("trend", Text),
    _required("content_hash", Text, doc="Of the version that was counted."),
    _required("seen_at", Moment, index=True),
    _required("typicality", Double, doc="Examples are chosen by it."),
    Column("example_of", Text, doc="The trend again, if the post is checked for it."),
    _required("is_most_typical", Boolean, doc="Whether it is the example that words the claim."),
    Index("ix_trend_posts_trend", "trend", "seen_at"),
)
_index_where_set(trend_posts.c.example_of)

decisions = Table(
    "decisions",
    metadata,
    _key("id", Text),
    Column("post", LargeBinary, index=True),
    Column("claim_id", Text, index=True),
    _required("decided_at", Moment, index=True),
    _required("body", AnyText),
)
erasures = Table(
    "erasures",
    metadata,
    _key("key", LargeBinary),
    _key("kind", Text),
    _key("at", Moment),
    Column("moderator", AnyText),
    Column("posts", Integer, doc="How many it erased. Null for a post that went with its author."),
)
dead_letters = Table(
    "dead_letters",
    metadata,
    _key("id", Text),
    Column("post", LargeBinary, index=True),
    Column("author", LargeBinary, index=True),
    _required("seen_at", Moment, doc="When its post came."),
    _required("failed_at", Moment, index=True),
    _required("is_retried", Boolean),
    _required("body", AnyText, doc="Its headers and its post's id. The record itself stays in Kafka."),
)
rechecks = Table("rechecks", metadata, _key("event_id", Text), _required("sent_at", Moment, index=True))
retries = Table(
    "retries",
    metadata,
    _key("post", LargeBinary),
    _key("cause", Text),
    _required("event", BigInteger, doc="The event that calls for it."),
    _required("since", Moment, doc="When the fault was first met."),
    Column("due_at", Moment, doc="Null once it has been made, or given up."),
    Column("batch", Text, doc="Names the Kafka transaction that its outputs were last given to."),
)
_index_where_set(retries.c.due_at)
samples = Table("samples", metadata, _key("post", LargeBinary), _required("labeled_at", Moment, index=True))

calls = Table("calls", metadata, _key("id", Text), _required("at", Moment, index=True))
findings = Table(
    "findings",
    metadata,
    _key("key", Text),
    _required("post", LargeBinary, index=True, doc="The post that was checked."),
    _required("at", Moment, index=True),
    _required("finding", AnyText),
)
