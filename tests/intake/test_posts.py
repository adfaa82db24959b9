import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streams.core.failures import BadRecord, Refusal
from streams.core.post import LabelledPost, Limits, Post
from streams.intake.posts import parse_post, read_posts

POSTS = [
    LabelledPost(id="1", text='Café, "quoted"; two\nlines', images=("a.jpg", "b c.png"), label="fake"),
    LabelledPost(id="2", text="plain", label="real"),
]
ROWS = [post.model_dump(exclude_defaults=True) for post in POSTS]
CSV = 'id,text,images,label\n1,"Café, ""quoted""; two\nlines",a.jpg|b c.png,fake\n2,plain,,real\n'


@pytest.fixture
def read(tmp_path):
    def read(name, content, **limits):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_posts(tmp_path / name, LabelledPost, Limits(**limits)))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, ROWS))),
        ("a.jsonl", "\ufeff\r\n" + "\r\n \r\n".join(map(json.dumps, ROWS)) + "\r\n"),
        (
            "a.jsonl",
            json.dumps(ROWS[0]) + '\n{"ID": 2, "Text": "plain", "images": null, "label": "REAL", "x": 1}',
        ),
        ("a.json", json.dumps(ROWS)),
        ("a.json", json.dumps(ROWS, indent=2)),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("a.csv", CSV),
        ("unnamed", CSV),
        ("A.CSV", "\ufeffPosts to review,,,\r\n,,,\r\n" + CSV.replace("id,text", " ID , Text") + ",,,\n\n"),
        ("a.csv", CSV.replace("a.jpg|b c.png", '"[""a.jpg"", ""b c.png""]"')),
        ("a.csv", "sep=;\n" + CSV.replace(",", ";").replace("Café;", "Café,")),
        ("a.tsv", CSV.replace(",", "\t").replace("Café\t", "Café,")),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, name, content):
    assert read(name, content) == POSTS


def test_a_key_may_be_written_as_words_and_the_exact_one_wins(read):
    (post,) = read("a.jsonl", '{"id": "mine", "ID": "theirs", "text": "hi", "Created At": "2027-01-31"}')
    assert (post.id, post.created_at.day) == ("mine", 31)
    (post,) = read("a.jsonl", '{"id": 1, "text": "hi", "visibility": null, "Visibility": "private"}')
    assert post.visibility == "private"


@pytest.mark.parametrize(
    ("line", "cause", "words"),
    [
        (b"{oops", "not_json", "not JSON"),
        (b'{"id": "x", "text": "caf\xe9"}', "not_text", "UTF-8"),
        (b'"text"', "invalid", "not a JSON object"),
        (b'{"id": "x", "text": " "}', "invalid", "some text or an image"),
        (b'{"id": "x", "text": "hi", "label": "satire"}', "invalid", "'fake' or 'real'"),
        (b'{"id": "x", "text": "a little too long"}', "over_limit", "max_text_characters (10)"),
        (b'{"id": "x", "text": "a pier", "attached_text": "a ferry"}', "over_limit", "max_text_characters"),
        (b'{"id": "x", "images": ["a", "b", "c"]}', "over_limit", "max_images (2)"),
        (b'{"id": "x", "text": "hi", "pad": "' + b"x" * 100 + b'"}', "over_limit", "max_record_bytes (100)"),
    ],
)
def test_a_bad_line_is_named_and_costs_no_other(read, line, cause, words):
    content = b'{"id": "a", "text": "hi"}\n\n' + line + b'\n{"id": "b", "op": "delete"}'
    first, bad, last = read("a.jsonl", content, max_text_characters=10, max_images=2, max_record_bytes=100)
    assert (first.id, last.id, bad.cause) == ("a", "b", cause)
    assert "a.jsonl line 3" in str(bad)
    assert words in str(bad)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "name,text\n1,hi", "no header row with an `id`"),
        ("a.csv", "id,text,Text\n1,a,b", "more than one column is named 'text'"),
        ("a.csv", "id,text\n1,café".encode("utf-16"), "not UTF-8"),
        ("a.jsonl", '{"id": 1, "text": "hi"}\n'.encode("utf-16"), "not UTF-8"),
        ("a.json", '[{"id": 1},', "neither one JSON value"),
        ("a.json", '[\n{"id": 1},\n{"id": 2},\n{"id": 3}', "neither one JSON value"),
        ("a.jsonl.gz", gzip.compress(b'{"id": 1, "text": "hi"}', mtime=0), "is compressed"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, name, content, words):
    with pytest.raises(Refusal, match=words):
        read(name, content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(min_size=1).map(str.strip).filter(bool), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_a_spreadsheet(read, texts, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert [post.text for post in read("a.csv", saved.getvalue())] == texts


@given(
    st.dictionaries(
        st.sampled_from(list(Post.model_fields)),
        st.recursive(
            st.none() | st.floats() | st.integers() | st.text(st.characters()), st.lists, max_leaves=3
        ),
    )
)
def test_any_record_is_a_post_that_can_be_written_out_or_a_named_failure(record):
    post = parse_post(json.dumps({"id": "a", "text": "hi"} | record).encode(), Limits())
    assert isinstance(post, BadRecord) or parse_post(post.model_dump_json().encode(), Limits()) == post


def test_a_field_that_is_not_needed_costs_no_post():
    assert parse_post(b'{"id": 1, "op": "Delete", "created_at": "yesterday"}', Limits()) == Post(
        id="1", op="delete"
    )
    assert parse_post(b'{"id": 1, "text": "hi", "lang": ["en"]}', Limits()) == Post(id="1", text="hi")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (b'2,"open', "not closed"),
        (b'2,"a" b', "not closed"),
        (b"2,caf\xe9", "CSV UTF-8"),
        (b"2,a,b", "more cells"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(read, row, words):
    first, bad, *rest, last = read(
        "a.csv", b'id,text\r\n1,"a\r\nb"\r\n' + row + b'\r\n3,c\r\n4,"d"\r\n5,\r\n'
    )
    assert [post.id for post in (first, *rest)] == ["1", "3", "4"]
    assert "line 4: " in str(bad)
    assert words in str(bad)
    assert "line 7: " in str(last)


@pytest.mark.parametrize(
    "date",
    [
        "2027-01-31T04:04:05+01:00",
        "2027-01-31 03:04:05",
        *(1801364645 * 1000**n for n in range(4)),
        1801364645e6,
    ],
)
def test_a_date_may_be_iso_or_an_epoch_in_any_unit(read, date):
    lines = [json.dumps({"id": 1, "text": "hi", "created_at": written}) for written in (date, str(date))]
    dates = {post.created_at for post in read("a.jsonl", "\n".join(lines))}
    assert dates == {datetime(2027, 1, 31, 3, 4, 5, tzinfo=UTC)}


def test_a_long_numeric_id_and_half_an_emoji_read_right():
    post = parse_post(rb'{"id": 123456789012345678901, "text": "\ud83d\ude00 \ud83d"}', Limits())
    assert post == Post(id="123456789012345678901", text="😀 \N{REPLACEMENT CHARACTER}")


@pytest.mark.parametrize("visibility", ["private", "Direct", "friends", "unlisted", 0, False, ["public"]])
def test_a_post_that_is_not_plainly_public_is_private_and_never_a_dead_letter(visibility):
    for rest in {}, {"created_at": "soon"}, {"text": "far too long"}:
        record = json.dumps({"id": "a", "text": "hi", "Visibility": visibility} | rest).encode()
        assert parse_post(record, Limits(max_text_characters=5)).visibility == "private"


@pytest.mark.parametrize(
    "ids", [("1", "2", "30"), ("p9", "p10", "p11"), ("9f3c01ab", "c0ffee12", "77aa00bc")]
)
def test_two_stray_quotes_swallow_no_rows(read, ids):
    content = 'id,text\n{},"stray quote\n{},second\n{},he is 6 ft 2"\n'.format(*ids)
    bad, *rest = read("a.csv", content)
    assert "line 2: a quoted cell is not closed" in str(bad)
    assert [(post.id, post.text) for post in rest] == [(ids[1], "second"), (ids[2], 'he is 6 ft 2"')]
    texts = [post.text for post in read("a.tsv", content.replace(",", "\t"))]
    assert texts == ['"stray quote', "second", 'he is 6 ft 2"']


@pytest.mark.parametrize("text", ["Toll:\n2,500 dead", "Dear all\nwell, no", "a\n2,b\nc"])
def test_lines_of_text_with_commas_are_not_taken_for_rows(read, text):
    assert [post.text for post in read("a.csv", f'id,text\n1,"{text}"\n')] == [text]


def test_a_tsv_cell_may_begin_with_a_quotation(read):
    assert read("a.tsv", 'id\ttext\n1\t"Vaccines" cause harm\n')[0].text == '"Vaccines" cause harm'


@pytest.mark.parametrize("first", ['{"id": 1, "text": "cut', '[{"id": 1}]', "{", 'cut, id, off"}'])
def test_a_broken_first_line_costs_no_other(read, first):
    bad, post = read("a.json", first + '\n{"id": 2, "text": "b"}\n')
    assert ("line 1: " in str(bad), post.id) == (True, "2")


@pytest.mark.parametrize(
    "written",
    [
        {"id": 1.0},
        {"images": [None, "x.jpg"]},
        {"created_at": "0000-00-00 00:00:00"},
        {"created_at": "NaT"},
        dict.fromkeys(["text", "created_at", "op", "revision"], float("nan")),
    ],
)
def test_what_exporters_write_for_nothing_is_nothing(written):
    record = json.dumps({"id": 1, "images": ["x.jpg"]} | written).encode()
    assert parse_post(record, Limits()) == Post(id="1", images=("x.jpg",))


def test_a_table_from_pandas_keeps_its_ids_and_an_ambiguous_date_is_still_named(read):
    post, bad = read("a.csv", "id,text,created_at\n1.0,a,NaT\n2.0,b,01/02/2027\n")
    assert post.id == "1"
    assert "could be more than one date" in str(bad)


def test_a_private_post_that_is_over_the_limit_keeps_no_attached_text():
    record = b'{"id": 1, "attached_text": "a long secret", "visibility": "direct"}'
    assert parse_post(record, Limits(max_text_characters=5)) == Post(id="1", visibility="private")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a.csv", f"id;text\n{id};a\n7;b") for id in ("9.87654E+17", "9,87654E+17", "1E+18", "9.8765e17")),
        ("a.jsonl", '{"id": 9.876543210987654e+17, "text": "a"}\n{"id": 7, "text": "b"}'),
        ("a.jsonl", '{"id": "9.87654E+17", "op": "delete"}\n{"id": 7, "text": "b"}'),
    ],
)
def test_a_rounded_id_is_refused_and_costs_no_other_post(read, name, content):
    bad, post = read(name, content)
    assert "a spreadsheet or another program has rounded" in str(bad)
    assert post.id == "7"


def test_a_long_id_that_ends_in_zeros_is_refused_only_when_two_posts_share_it(read):
    id = "9876543210987650000"
    first, code, second = read("a.csv", f"id,text\n{id},a\n1e345678,b\n{id},c\n")
    assert (first.id, code.id) == (id, "1e345678")
    assert f"line 4: the id {id} is a number that a spreadsheet" in str(second)
    assert [post.op for post in read("a.csv", f"id,text,op\n{id},a,\n{id},,delete\n")] == ["create", "delete"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["a.json", "a.jsonl", "unnamed"]), st.booleans(), st.data())
def test_a_json_value_reads_the_same_wherever_its_lines_break(read, name, in_array, data):
    tokens = ["{", '"id"', ":", "1", ",", '"text":', '"hi"', ', "more": {', '"a": {}', "}", "}"]
    tokens = ["[", *tokens, "]"] if in_array else tokens
    breaks = data.draw(st.sets(st.integers(0, len(tokens) - 1), min_size=1, max_size=3))
    content = "".join(token + "\n" * (at in breaks) for at, token in enumerate(tokens))
    assert read(name, content) == [LabelledPost(id="1", text="hi")]
