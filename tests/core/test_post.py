from hypothesis import given
from hypothesis import strategies as st

from streams.core.post import Content


def test_a_post_without_attached_text_keeps_the_hash_of_the_first_release():
    assert Content(text="Look", images=(b"jpeg",)).hash == "8930a0158e6c98e04286db4e1c6d9994"


@given(st.text(), st.text(min_size=1))
def test_attached_text_is_never_mistaken_for_text_or_an_image(text, attached):
    contents = [
        Content(text=text, attached_text=attached),
        Content(text=text, attached_text=f"{attached}."),
        Content(text=text),
        Content(text=text + attached),
        Content(text=text, images=(attached.encode(),)),
        Content(images=(text.encode(), attached.encode(), b"")),
    ]
    assert len({content.hash for content in contents}) == 6
