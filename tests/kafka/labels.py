"""Reads the labels topic back, for tests to check."""

from streams.kafka.reading.ranges import read_topic
from streams.kafka.records import read_label


async def replay_labels(cluster, since, until):
    async for records in read_topic(cluster, cluster.topics.labels, since, until):
        for record in records:
            yield read_label(record)
