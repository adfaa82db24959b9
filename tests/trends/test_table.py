"""The Faust table, in an app that is never started."""

from datetime import timedelta

import faust

from streams.trends.table import OnePartitionTable, WindowTable
from tests.trends.sightings import sighting


async def test_faust_keeps_nothing_of_a_post_that_has_left(tmp_path):
    app = faust.App("trends", Table=OnePartitionTable, datadir=tmp_path, web_enabled=False)
    saved, post = WindowTable(app, timedelta(hours=1)), sighting("dam-0", "dam")
    saved.save([(post.post, post)])
    assert saved.load() == [post]
    saved.save([(post.post, None)])
    table = saved.table
    assert not any([table.data, table._partition_timestamps, table._partition_timestamp_keys])
