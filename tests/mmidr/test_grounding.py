import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.mmidr.context import Explanation, PostContext
from streams.mmidr.grounding import contradicts, is_grounded, is_sound
from streams.mmidr.serving import without_unchecked

POST = PostContext(post="Marlow's dam held 40 days of rain", words_in_image="No entry")


@pytest.mark.parametrize(
    ("because", "grounded"),
    [
        ('"held 40 days" is a plain report.', True),
        ("a dam in Marlow can take rain.", True),
        ("'no entry' is on a sign, and it's one that towns' crews use.", True),
        ('"held 50 days" is a plain report.', False),
        ("the dam held for 4 days.", False),
        ("the dam was checked by Reuters.", False),
        ("according to engineers the dam is fine.", False),
        ("the post is not believable.", False),
        ("", False),
    ],
)
def test_a_grounded_rationale_cites_the_input_and_nothing_else(because, grounded):
    assert is_grounded(because, POST) == grounded


def test_an_image_that_was_never_described_cannot_be_cited():
    assert not is_grounded("the image shows a dam.", PostContext(post="a dam"))
    assert is_grounded("the image shows a dam.", PostContext(post="look", image_shows="A dam."))


@pytest.mark.parametrize(
    ("because", "argues_for"),
    [
        ("it is a real event.", "real"),
        ("it is not a real event.", "fake"),
        ("it reports rain without exaggeration.", "real"),
        ('"true story" is a joke.', "fake"),
    ],
)
def test_a_rationale_contradicts_the_label_that_it_does_not_argue_for(because, argues_for):
    assert [label for label in ("fake", "real") if not contradicts(Explanation(label, because))] == [
        argues_for
    ]


@pytest.mark.parametrize(
    "because", ['"dam" is labelled as real.', '"dam" is a dam, a dam…', '"dam" is a hoax.']
)
def test_a_rationale_that_was_told_is_cut_off_or_disagrees_is_not_learnt(because):
    assert not is_sound(Explanation("real", because), POST)
    assert is_sound(Explanation("real", '"dam" is a plain word.'), POST)


def test_a_published_rationale_quotes_only_the_checked_claim():
    claim = "The dam has burst."
    text = '"dam has burst" is odd, as is "Ann", who lives at 4 Mill Lane.'
    post = f"{claim} Tell Ann at 4 Mill Lane!"
    assert without_unchecked(text, post, claim) == '"dam has burst" is odd, as is "…", who lives ….'


@pytest.mark.parametrize(
    ("post", "text", "published"),
    [
        ("王小明住在北京路四号", "it says 王小明住在北京路四号, oddly", "it says …, oddly"),
        ("pregnant, that is jane doe", '"jane doe is pregnant" is gossip', '"…" is gossip'),
        ("ring 5550123, ask for Ann", "5550123 is not what Ann uses", "… is not what … uses"),
    ],
)
def test_nor_is_a_name_a_number_or_a_reworded_quotation(post, text, published):
    assert without_unchecked(text, post, "") == published


@given(st.lists(st.sampled_from(["ann", "mill", "lane", "4"]), min_size=3).map(" ".join))
def test_no_run_of_an_unchecked_post_is_published(post):
    assert without_unchecked(f"it says {post}, oddly", post, "") == "it says …, oddly"
