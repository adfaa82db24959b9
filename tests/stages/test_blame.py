import pytest

from streams.cli.wiring.routes import _harmless_escalation, _harmless_post
from streams.core.events import Escalation, LabelEvent
from streams.core.post import Arrival, Content, Post
from streams.stages.blame import Blaming

EVENT = LabelEvent(event_id="e", post_id="p", content_hash="h", stage="screen", label="escalated")


@pytest.mark.parametrize(
    ("suspect", "control", "images_of"),
    [
        (Arrival(Post(id="p", images=("a",))), _harmless_post, lambda each: each.post.images),
        (
            Escalation(event=EVENT, content=Content(images=(b"a",))),
            _harmless_escalation,
            lambda each: each.content.images,
        ),
    ],
)
async def test_a_bug_that_any_image_sets_off_is_not_the_posts(suspect, control, images_of):
    async def stage(inputs):
        if any(map(images_of, inputs)):
            raise ImportError
        return [[] for _ in inputs]

    with pytest.raises(ImportError):
        await Blaming(stage, control)([suspect])
    assert images_of(control(suspect)) != images_of(control(suspect))
