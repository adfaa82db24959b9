import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.evidence.ratings import read_rating


@pytest.mark.parametrize(
    "words",
    [
        "False",
        " FALSO. ",
        "Pants on Fire!",
        "really_false",
        "Not true",
        "C’est faux",
        "錯誤",
        "फ़र्ज़ी",
        "YANLIŞ",
    ],
)
def test_a_plain_false_is_read_in_any_language_or_spelling(words):
    assert read_rating(words) == "false"


@pytest.mark.parametrize("words", ["True", "Correct.", "Verdadeiro", "Vrai", "正確", "सच"])
def test_a_plain_true_is_read(words):
    assert read_rating(words) == "true"


@pytest.mark.parametrize(
    "words",
    [
        *[
            "Half true",
            "Mostly False",
            "Partly false",
            "Misleading",
            "Engañoso",
            "não_é_bem_assim",
            "部分錯誤",
        ],
        *["證據不足", "Not false", "False?", "True, but out of context", "False / True", "1", "", None],
    ],
)
def test_a_mixed_or_unknown_rating_is_neither(words):
    assert read_rating(words) is None


@pytest.mark.parametrize(
    "words",
    [
        *["Inaccurate", "pants-fire", "PantsOnFire", "4 Pinocchios", "Totally fake", "nao-e-verdade"],
        *[
            "❌ False",
            "FALSO 🚫",
            "False ❌ The ferry still runs",
            "Verdict: False",
            "Harbour Check verdict: fake.",
        ],
        *["Incorrect. The fare is 3.50 euros.", "False - The ferry is not for sale.", "False: old photo"],
        *["Wrong, the bridge is open.", "Inaccurate (no record of it)", "False.The mayor has not resigned"],
        *["This isn’t true. If it rains, the market moves.", "The viral claim is a hoax", "False / Fake"],
        *["Incorrect. The photo is not from Rome but from Oslo.", "The pier stands. The claim is false."],
        *["It is wrong to say that the pier fell.", "Falso. El puente sigue abierto.", "Es totalmente falso"],
        *["Bewertung: Falsch. Die Brücke steht.", "C'est faux : le pont est ouvert", "यह दावा गलत है।"],
        *["【錯誤】大橋沒有倒塌", "Фейк: мост открыт", "[SALAH] Jembatan runtuh", "خطأ، الجسر مفتوح"],
    ],
)
def test_a_false_verdict_is_read_with_what_publishers_write_round_it(words):
    assert read_rating(words) == "false"


@pytest.mark.parametrize(
    "words",
    [
        *["✅ True", "Rating: accurate", "That’s correct. The ferry was sold in May.", "True / Correct"],
        *["Accurate (the records agree)", "Verdadero. El puente cerró en mayo.", "Prawda", "Das stimmt."],
    ],
)
def test_a_true_verdict_is_read_with_what_publishers_write_round_it(words):
    assert read_rating(words) == "true"


@pytest.mark.parametrize(
    "words",
    [
        *["False in part", "False, in part", "False (partly)", "False, but the fare did rise", "False-ish"],
        *["False. However, it did close.", "False, if you count Sundays", "False - missing context"],
        *["False: the date. True: the place.", "False. The second claim is partly true.", "False ❓", "❌"],
        *["False / Misleading", "False/Misleading", "False | True", "False headline", "Wrong number"],
        *["Verdict: Mostly false. The fare rose.", "Misleading. The claim is false.", "Fake? No."],
        *[
            "Correct. But fares rose too.",
            "Correct. It closed, although only for a day.",
            "True, in cash terms",
        ],
        *["Correct for Wales", "Accurate (with reservations)", "True. The video is fake.", "❌ True"],
        *[
            "It is true that it closed, but not for long.",
            "This is not entirely true",
            "Unproven. No record.",
        ],
        *[
            "Falso, pero el puente cerró",
            "Verdadeiro, mas...",
            "Faux, en partie",
            "Stimmt. Aber nur sonntags.",
        ],
        *["Verdad: el video es de 2015", "Правда: мост открыт", "正確。但只有一天", "錯誤，部分屬實", "假设"],
    ],
)
def test_a_verdict_with_a_reservation_is_neither(words):
    assert read_rating(words) is None


@pytest.mark.parametrize(
    ("words", "rating"),
    [
        ("mostly-false", "false"),
        ("Verdict: MOSTLY FALSE. It is mostly false, with one true detail.", "false"),
        ("Mostly false / False", "false"),
        ("Mostly false, but it did close", None),
        ("Mostly true", None),
        ("Fiction", "true"),
        ("Fiction. It is a novel.", "true"),
        ("False, but close. The fare rose less.", "false"),
        ("👎", "false"),
        ("👍", None),
        ("-1", "false"),
        ("1", None),
        ("Correct", "true"),
        (None, None),
    ],
)
def test_the_operators_ratings_are_read_alike_and_win(words, rating):
    further = dict.fromkeys(["Mostly False", "False, but close", "👎", "-1", ""], "false") | {
        "Fiction": "true"
    }
    assert read_rating(words, further) == rating


@given(
    st.sampled_from(["False", "Falso", "True", "Correct"]), st.sampled_from([", but ", ". But "]), st.text()
)
def test_whatever_follows_a_but_the_rating_is_neither(verdict, but, rest):
    assert read_rating(f"{verdict}{but}{rest}") is None


@given(st.text())
def test_whatever_follows_a_verdict_it_is_never_the_opposite(rest):
    assert read_rating(f"False. {rest}") != "true"
    assert read_rating(f"True. {rest}") != "false"
