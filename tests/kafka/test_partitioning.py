from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given
from hypothesis import strategies as st

from streams.kafka.transaction import choose_partition


@given(st.binary(max_size=200), st.integers(1, 100))
def test_a_key_goes_to_the_partition_that_other_producers_choose(key, count):
    partitions = list(range(count))
    assert choose_partition(key, partitions) == DefaultPartitioner()(key, partitions, partitions)
