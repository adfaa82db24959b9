import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.evidence.matching.excerpts import PASSAGE_CHARACTERS, excerpts_of
from streams.text.visible import search_text, visible_text

CLAIM = "Raw radishes cure asthma."


@pytest.mark.parametrize(
    "disguised",
    [
        "Rаw rаdіshеs сurе аsthmа.",
        "Rαw rαdishes cure αsthmα.",
        "𝐑𝐚𝐰 𝓇𝒶𝒹𝒾𝓈𝒽ℯ𝓈 ｃｕｒｅ ⓐⓢⓣⓗⓜⓐ.",
        "Raw ʀᴀᴅɪꜱʜᴇꜱ ᴄᴜʀᴇ 🅰🆂🆃🅷🅼🅰.",
        "Raw r4d1shes cure a5thma.",
        "Raw r@di$hes cure a$thma.",
        "Raw🔥radishes 👏🏽 cure ❤️‍🔥❤️ asthma.",
        "Raw\u2800radishes\u3164cure\u2003\u00a0asthma.",
        "Raw rad\u200bish\u00ades cu\u2060re asth\U000e0041ma.",
        "Raw  r a d i s h e s  cure a.s.t.h.m.a.",
        "R̷a̷w̷ radishes cure asthma.",
        "RAW RADISHES CURE ASTHMA.",
        "RT @ann: Raw #radishes\ncure asthma. https://t.co/x",
        f"{' ' * 9000}{CLAIM}{chr(10) * 9000}",
    ],
    ids=lambda text: ascii(text.strip()[:16]),
)
def test_a_disguise_changes_nothing(disguised):
    assert search_text(visible_text(disguised)) == CLAIM


@pytest.mark.parametrize(
    "text",
    [
        "Сорок рек и озёр, сообщает BBC",
        "Ο καιρός είναι καλός",
        "H1N1 spread at -3°C, says a B2B firm in São Paulo",
        "The h5n1 strain, h1b visas and an a1c test",
        "Yarın ılık ve yağışlı",
        "बड़ी खबर: सरकार ने कर्ज माफ किया",
        "هذا خبر كاذب على Facebook",
        "Sure it does 🙄",
    ],
)
def test_honest_spelling_stays(text):
    assert visible_text(text) == text


def test_latin_look_alikes_in_a_russian_word_become_russian():
    assert visible_text("Вакцинa убивaeт людей") == "Вакцина убивает людей"


@given(st.lists(st.text() | st.text("ab A1.!\n😀а\u200b", max_size=900), max_size=3))
def test_excerpts_are_distinct_and_of_a_bounded_size(texts):
    excerpts = excerpts_of([("text", text) for text in texts])
    assert len({excerpt.text for excerpt in excerpts}) == len(excerpts)
    assert all(0 < len(excerpt.context) <= PASSAGE_CHARACTERS for excerpt in excerpts)
