"""Each firehose's cursor, on a compacted topic. It is committed with the posts that it covers."""

from typing import Literal

from streams.core.failures import BadRecord, Refusal
from streams.core.fields import Frozen
from streams.firehose.source import Cursor
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import read_ranges, retained_offsets
from streams.kafka.records import Message, read_model


class StoredCursor(Frozen):
    schema_version: Literal[1] = 1
    commit_id: str
    """Tells a follower whether a commit that got no answer was made, and whether another follower runs."""
    cursor: Cursor | None


def write_cursor(cluster: Cluster, id: str, stored: StoredCursor) -> Message:
    return Message(cluster.topics.cursors, id.encode(), stored.model_dump_json().encode())


async def read_cursor(cluster: Cluster, id: str) -> StoredCursor | None:
    partitions, last = await cluster.partitions(cluster.topics.cursors), None
    # Another firehose's open transaction would hide what we committed after it began.
    async with cluster.paused_consumer(partitions, isolation_level="read_uncommitted") as consumer:
        spans = await retained_offsets(cluster, consumer, partitions)
    async for records in read_ranges(cluster, spans):
        last = next((record for record in reversed(records) if record.key == id.encode()), last)
    if last is None or last.value is None:
        return None
    if isinstance(stored := read_model(StoredCursor, last), BadRecord):
        raise Refusal(f"the stored cursor cannot be read, and may be a later release's: {stored}")
    return stored
