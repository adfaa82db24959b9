import asyncio
import json
import time
from dataclasses import dataclass
from types import SimpleNamespace

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from streams.app.database import open_database
from streams.app.processors import open_processors
from streams.core.sighting import Sighting
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import read_topic
from streams.kafka.records import Message, write_output
from streams.settings import load_settings


@dataclass
class Stream:
    """The topics of one test, on real Kafka."""

    cluster: Cluster

    def __post_init__(self):
        self.topics, self._worked = self.cluster.topics, set()
        self.database = open_database(load_settings())

    def write(self, messages, partition=None, **options):
        async def run():
            async with self.cluster.producer(max_request_size=2**22, **options) as producer:
                for m in messages:
                    await producer.send_and_wait(
                        m.topic, m.value, m.key, partition, m.timestamp_ms, list(m.headers)
                    )

        asyncio.run(run())

    def label(self, *events, **options):
        self.write([write_output(event, self.topics) for event in events], **options)

    def post(self, *posts):
        self.write(
            Message(self.topics.posts, post["id"].encode(), json.dumps(post).encode()) for post in posts
        )

    def decide(self, *made):
        self.write(Message(self.topics.decisions, None, json.dumps(each).encode()) for each in made)

    def read(self, *topics):
        async def run():
            return [r for topic in topics async for batch in read_topic(self.cluster, topic) for r in batch]

        return asyncio.run(run())

    def work(self, name):
        """Takes the new records through a worker's real processor, and gives the outputs."""
        records = [r for r in self.read(*self.topics.inputs_of(name)) if _place(r) not in self._worked]
        self._worked |= set(map(_place, records))
        return self._process(name, records)

    def screen_one(self, post):
        """Labels a post in this process, although a screen worker may be running."""
        record = SimpleNamespace(
            topic="elsewhere",
            partition=0,
            offset=0,
            timestamp=int(time.time() * 1000),
            key=None,
            headers=(),
            value=json.dumps(post).encode(),
        )
        self._process("screen", [record])

    def _process(self, name, records):
        async def run():
            async with open_processors(load_settings(), name) as (processor,):
                return await processor.run(records)

        results = asyncio.run(run())
        self.write(message for result in results for message in result.messages)
        outputs = (
            output for result in results if isinstance(result.outcome, list) for output in result.outcome
        )
        return [output for output in outputs if not isinstance(output, Sighting)]

    def drop(self, topic, *records):
        """As retention does: removes these records, and all before them."""

        async def run():
            async with self.cluster.admin() as admin:
                ends = {TopicPartition(topic, r.partition): RecordsToDelete(r.offset + 1) for r in records}
                await admin.delete_records(ends)

        asyncio.run(run())

    def lengths(self):
        return {topic: len(self.read(topic)) for topic in self.topics.managed()}


def _place(record):
    return record.topic, record.partition, record.offset
