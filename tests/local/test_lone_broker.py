import asyncio

from aiokafka import TopicPartition

from streams.app.health import kafka_health
from streams.app.kafka import open_cluster
from streams.kafka.transaction import commit, fencing_producer
from streams.local.kafka import kafka_service
from streams.local.stack import running
from streams.settings import load_settings
from tests.stack import eventually, free_ports


def test_a_killed_broker_is_fenced_before_it_starts_again_and_keeps_what_was_committed(tmp_path, monkeypatch):
    (port,), fencing = free_ports(1), tmp_path / "fencing.log"
    monkeypatch.setenv("FACTSTREAM_KAFKA_SERVERS", f"127.0.0.1:{port}")
    cluster = open_cluster(settings := load_settings())
    offsets = {TopicPartition(cluster.topics.posts, 0): 7}

    async def transact():
        await cluster.create_topics()
        async with fencing_producer(cluster, "test") as producer:
            await commit(cluster, producer, [], "group", offsets)

    broker = kafka_service(tmp_path, port, tmp_path / "log", lambda: asyncio.run(kafka_health(settings)).ok)
    with running([broker]):
        asyncio.run(transact())
        assert not fencing.exists()
        broker.process.kill()
    with running([broker]):
        assert "Fencing broker 1" in fencing.read_text()
        eventually(lambda: asyncio.run(cluster.committed("group", list(offsets))) == offsets)
