"""Reads the labels topic back, for tests to check."""

from streams.kafka.reading import read_back
from streams.kafka.records import read_label


async def replay_labels(cluster, since, until):
    async for records in read_back(cluster, cluster.topics.labels, since, until):
        for record in records:
            yield read_label(record)
