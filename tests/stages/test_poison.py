import pytest

from streams.app.processors import _canary_escalation, _canary_post
from streams.core.events import Escalation, LabelEvent
from streams.core.post import Content, IncomingPost, Post
from streams.stages.poison import PoisonIsolator

EVENT = LabelEvent(event_id="e", post_id="p", content_hash="h", stage="screen", label="escalated")


@pytest.mark.parametrize(
    ("suspect", "make_canary", "images_of"),
    [
        (IncomingPost(Post(id="p", images=("a",))), _canary_post, lambda each: each.post.images),
        (
            Escalation(event=EVENT, content=Content(images=(b"a",))),
            _canary_escalation,
            lambda each: each.content.images,
        ),
    ],
)
async def test_a_bug_that_any_image_sets_off_is_not_the_posts(suspect, make_canary, images_of):
    async def stage(inputs):
        if any(map(images_of, inputs)):
            raise ImportError
        return [[] for _ in inputs]

    with pytest.raises(ImportError):
        await PoisonIsolator(stage, make_canary)([suspect])
    assert images_of(make_canary(suspect)) != images_of(make_canary(suspect))
