from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from streams.core.fields import digest
from streams.core.post import Post
from streams.text.html import unescape


@pytest.mark.parametrize(
    "written",
    [
        "2027-01-31T00:00:00Z",
        "2027-01-31T05:30:00+05:30",
        "2027-01-31T01:00:00+01:00[Europe/Paris]",
        "2027-01-31",
        "2027/01/31",
        "31/01/2027",
        "1/31/2027",
        "31.01.2027 00:00",
        "31 Jan 2027",
        "January 31, 2027",
        "Sun, 31 Jan 2027 00:00:00 GMT",
        "20270131",
        1801353600,
        "1801353600",
        1801353600_000,
        1801353600_000_000,
    ],
)
def test_a_date_reads_the_same_however_it_is_spelt(written):
    assert Post(id="a", text="x", created_at=written).created_at == datetime(2027, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        "01/02/2027",
        "January 2027",
        "31 January",
        "soon",
        "46418",
        True,
        "1" * 40 + "h",
        "Jan 31 2027 10:00 +9959",
        "31 Jan 2027 22:00 PST",
    ],
)
def test_a_date_is_never_guessed(written):
    with pytest.raises(ValidationError, match="write it as 2027-01-31"):
        Post(id="a", text="x", created_at=written)


def test_half_an_emoji_becomes_a_replacement_character():
    assert Post(id="a", text="ok \ud83d").text == "ok \N{REPLACEMENT CHARACTER}"


def test_a_digest_tells_where_one_part_ends():
    assert digest("ab", "c") != digest("a", "bc")


def test_a_character_reference_of_any_length_is_read():
    assert unescape("a &amp; &#" + "1" * 5000 + "; b") == "a & \N{REPLACEMENT CHARACTER} b"
