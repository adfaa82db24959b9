import pytest
from aiokafka.client import AIOKafkaClient, CoordinationType

from streams.app.kafka import open_cluster
from streams.core.failures import Outage
from streams.settings import load_settings


async def test_a_client_that_knows_no_broker_is_an_outage():
    with pytest.raises(Outage, match="names no broker"):
        async with open_cluster(load_settings()).with_timeout():
            await AIOKafkaClient().coordinator_lookup(CoordinationType.TRANSACTION, "ours")
