import json
from functools import partial

import pytest
from aiokafka import ConsumerRecord

from streams.app.kafka import open_cluster
from streams.core.failures import BadRecord
from streams.core.post import Limits
from streams.intake.format import NATIVE
from streams.intake.mapping import mapped_format
from streams.intake.mastodon import MASTODON
from streams.kafka.loop.processor import Processor
from streams.kafka.records import read_post
from streams.settings import load_settings

MAPPED = mapped_format({"id": "key", "visibility": "to"})


async def failing(arrivals):
    return [BadRecord("model_failed", "it failed") for _ in arrivals]


@pytest.mark.parametrize(
    ("shape", "value", "is_copied"),
    [
        (NATIVE, '{"id": 1, "text": "hi", "visibility": "public"}', True),
        (NATIVE, '{"text": "hi"}', True),
        (NATIVE, '{"id": 1, "text": "hi", "visibility": "private"}', False),
        (NATIVE, '{"text": "hi", "Visibility": "friends"}', False),
        (NATIVE, '{"id": 1, "visibility": "private", "text": "cut sh', False),
        (NATIVE, json.dumps({"event": "update", "payload": '{"visibility": "direct"}'}), False),
        (MASTODON, '{"visibility": "direct", "content": "hi"}', False),
        (MAPPED, '{"text": "hi", "to": "public"}', True),
        (MAPPED, '{"text": "hi", "to": "friends"}', False),
        (MAPPED, '{"text": "cut sh', False),
    ],
)
async def test_a_dead_letter_copies_no_private_post(shape, value, is_copied):
    read = partial(read_post, limits=Limits(), format=shape)
    processor = Processor("screen", open_cluster(load_settings()).topics, read, failing, 1, 1)
    (result,) = await processor.run(
        [ConsumerRecord("posts", 0, 0, 0, 0, None, value.encode(), None, 0, 0, ())]
    )
    for (letter,) in result.messages, processor.refused(result).messages:
        written = letter.value.decode(), dict(letter.headers)["truncated"]
        assert written == ((value, b"false") if is_copied else ("", b"true"))
