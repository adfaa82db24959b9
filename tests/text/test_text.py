import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.text.language import languages_of
from streams.text.normalize import fndclip_text
from streams.text.sentences import spans
from streams.text.visible import search_text, visible_text
from streams.text.words import stems


@given(st.text("ab .\n。A", max_size=300), st.integers(1, 50))
def test_spans_cover_the_text_once_and_keep_to_their_size(text, size):
    parts = [text[start:end] for start, end in spans(text, size)]
    assert "".join(parts) == text
    assert max(map(len, parts)) <= size


def test_a_span_ends_with_a_sentence_and_not_with_an_initial():
    text = "It rained all day. Then the U.S. team won the final."
    assert [text[start:end] for start, end in spans(text, 40)] == [
        "It rained all day. ",
        "Then the U.S. team won the final.",
    ]


def test_cleaning_leaves_the_words_of_a_post():
    post = "@amy 𝐖𝐨𝐰 &amp; wow#NASAMoonHoax2020pic.twitter.com/x https://t.co/y"
    assert search_text(visible_text(post)) == "Wow & wow NASA Moon Hoax 2020"


def test_endings_are_dropped_but_austria_and_australia_are_two_words():
    assert stems("Floods closed the schools") == stems("flooding closes a school")
    assert stems("Austria").isdisjoint(stems("Australia"))


@pytest.mark.parametrize(
    ("post", "seen"),
    [
        ("RT @amy: Fish &amp; chips https://t.co/y #Food", "RT Fish & chips #Food"),
        ("amy@example.org @é pic.twitter.com/x", "amy@example.org @é pic.twitter.com/x"),
        ("𝐖𝐨𝐰\\nnew\x00line &copy2027", "𝐖𝐨𝐰 new line ©2027"),
    ],
)
def test_a_stored_bundle_sees_the_text_that_it_was_trained_on(post, seen):
    assert fndclip_text(post) == seen


@pytest.mark.parametrize(
    ("post", "languages"),
    [
        ("The library is closed on Monday while the roof is repaired.", ["en"]),
        ("La biblioteca está cerrada el lunes mientras reparan el tejado. #LibraryNewsToday", ["es"]),
        ("图书馆星期一不开门", ["zh"]),
        ("crab croissant https://example.org/the-best-of-all-the-recipes-in-the-world", []),
    ],
)
def test_a_stored_bundle_finds_the_languages_that_it_did_in_training(post, languages):
    assert languages_of(post) == languages
