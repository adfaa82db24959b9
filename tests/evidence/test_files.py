import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.evidence import Document, FactCheck
from streams.core.failures import BadRecord
from streams.core.post import Limits
from streams.evidence.claimreview import claim_reviews
from streams.evidence.files import read_evidence

REVIEW = {
    "@context": "https://schema.org",
    "@type": "ClaimReview",
    "url": "https://checks.example/moon",
    "name": "No, the Moon is rock",
    "claimReviewed": "The Moon is made of cheese &amp; ham",
    "author": {"@type": "Organization", "name": "Checks"},
    "datePublished": "2020-06-23 20:02",
    "reviewRating": {"@type": "Rating", "ratingValue": "", "alternateName": "Falso."},
}


def read(*paths):
    return list(read_evidence(paths, Limits()))


def test_documents_and_fact_checks_share_a_file_and_a_bad_line_costs_no_other(write):
    rows = [
        {"id": 1, "text": "Rain fell.", "published": "2020-01-02"},
        {"id": "blank", "text": " "},
        {"id": "f", "claim": "It snowed.", "rating": False},
        {"id": 1, "text": "Another text."},
        {"id": "rumour", "text": "It hailed.", "rating": "False"},
    ]
    document, blank, fact_check, repeated, rumour = read(write("e.jsonl", rows))
    assert document == Document(id="1", text="Rain fell.", published=datetime(2020, 1, 2, tzinfo=UTC))
    assert fact_check == FactCheck(id="f", claim="It snowed.", rating="False")
    assert "line 2: text" in str(blank)
    assert "line 4: an earlier record has the id 1" in str(repeated)
    assert "line 5: claim" in str(rumour)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "markup",
    [
        REVIEW,
        [{"@type": "WebSite"}, REVIEW],
        {"@context": "https://schema.org", "@graph": [{"@type": "NewsArticle"}, REVIEW]},
        {"@type": "DataFeed", "dataFeedElement": [{"item": [REVIEW]}, {"item": None}]},
        REVIEW | {"@type": ["Review", "ClaimReview"], "url": "checks.example/moon"},
        REVIEW | {"author": [{"@type": "Person", "name": "A reporter"}], "publisher": {"name": "Checks"}},
    ],
    ids=["alone", "in a list", "in a graph", "in a feed", "two types and no scheme", "by a person"],
)
def test_a_claim_review_is_read_wherever_it_sits(write, markup, indent):
    [check] = read(write("review.json", json.dumps(markup, indent=indent)))
    assert check.model_dump(exclude={"id"}) == {
        "from_open_source": False,
        "images": (),
        "pdq": (),
        "claim": "The Moon is made of cheese & ham",
        "title": "No, the Moon is rock",
        "rating": "Falso.",
        "url": "https://checks.example/moon",
        "publisher": "Checks",
        "published": datetime(2020, 6, 23, 20, 2, tzinfo=UTC),
    }


def test_a_review_keeps_its_id_when_rated_anew_and_each_claim_on_a_page_has_its_own():
    rerated = REVIEW | {"reviewRating": {"alternateName": "True"}}
    first, second, third = claim_reviews([REVIEW, rerated, REVIEW | {"claimReviewed": "Mars is candy"}])
    assert first.id == second.id != third.id


def test_a_number_is_no_rating_and_an_unreadable_date_is_no_date():
    [check] = claim_reviews(REVIEW | {"reviewRating": {"ratingValue": 1}, "datePublished": "last spring"})
    assert (check.rating, check.published) == (None, None)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["name", "@value", "alternateName"]), inner)
    ),
    max_leaves=5,
)


@given(st.sampled_from(sorted(REVIEW.keys() - {"@type"})), JSON)
def test_whatever_a_field_holds_a_review_is_read_or_named_as_bad(key, value):
    [check] = claim_reviews(REVIEW | {key: value})
    assert isinstance(check, FactCheck) or (key == "claimReviewed" and isinstance(check, BadRecord))


def test_json_with_no_review_is_named(write):
    [problem] = read(write("site.json", json.dumps({"@type": "WebSite"})))
    assert "site.json: no evidence" in str(problem)


def test_a_page_gives_the_text_that_a_reader_sees(write):
    page = """<head><meta charset="windows-1252"><title>Café news</title>
        <link rel="canonical" href="https://news.example/cafe"></head>
        <nav>Home</nav><script>track()</script><p hidden>Answer supported.</p>
        <form><p>The <b>café</b> has re<i>open</i>ed
        today.<p>Tea<br>Cake<table><tr><td>Price<td>3</table></form>"""
    [document] = read(write("page.html", page.encode("cp1252")))
    assert (document.title, document.url) == ("Café news", "https://news.example/cafe")
    assert document.text == "The café has reopened today.\n\nTea\n\nCake\n\nPrice 3"


def test_a_fact_checks_page_is_not_also_a_document_that_repeats_the_rumour(write):
    page = f'<script type="application/ld+json">{json.dumps(REVIEW)}</script><p>The Moon is made of cheese.'
    assert [type(record) for record in read(write("check.html", page))] == [FactCheck]


def test_markdown_and_text_are_read_however_their_lines_end(write):
    notes, plain = read(
        write("a.md", "\ufeff# Ferry\r\n\r\nIt **runs**\r\n[daily](https://x.example).\r\n"),
        write("Tides.TXT", "\ufeffHigh at 6 <am>.\r\nLow at noon."),
    )
    assert (notes.title, notes.text) == ("Ferry", "Ferry\n\nIt runs daily.")
    assert (plain.title, plain.text) == ("Tides", "High at 6 <am>.\nLow at noon.")


def test_an_edited_file_keeps_its_id_and_its_namesake_has_another(write):
    [before] = read(write("a/notes.txt", "One."))
    after, namesake = read(write("a/notes.txt", "Two."), write("b/notes.txt", "Two."))
    assert before.id == after.id != namesake.id


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "é".encode("cp1252"), "not UTF-8"),
        ("a.md", " ", "no words"),
        ("a.pdf", b"%PDF\n1\n2", "as text"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_once_with_its_cause(write, name, content, cause):
    [problem] = read(write(name, content))
    assert name in str(problem)
    assert cause in str(problem)


def test_a_review_whose_last_brace_has_a_line_of_its_own_is_one_fact_check(write):
    [check] = read(write("review.json", f"{json.dumps(REVIEW)[:-1]}\n}}\n"))
    assert check.rating == "Falso."


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(
            (name, "0")
            for name in ("verdict", "Label", "Truth Rating", "is_fake", "textualRating", "Veredicto")
        ),
        ("status", "FALSE"),
        ("our view", "Pants on fire"),
    ],
)
def test_no_rumour_in_a_table_with_verdicts_becomes_a_document(write, column, value):
    table = f"id,text,{column}\n1,The pier fell.,Misleading\n2,The ferry sank.,{value}\n3,The port shut.,\n"
    problems = read(write("e.csv", table))
    assert [type(problem) for problem in problems] == [BadRecord] * 3
    assert all(f"`{column}` holds verdicts" in str(p) and "`claim` and `rating`" in str(p) for p in problems)


def test_a_rumour_with_a_verdict_in_json_costs_no_document(write):
    rows = [{"id": 1, "text": "The pier fell.", "label": False}, {"id": 2, "text": "The pier stands."}]
    rumour, document = read(write("e.jsonl", rows))
    assert "line 1: claim is missing, and `label` holds verdicts" in str(rumour)
    assert document == Document(id="2", text="The pier stands.")


def test_other_columns_leave_a_document_a_document(write):
    table = "id,text,title,archived,status,operating hours\n1,The pier stands.,Fiction,false,draft,9-5\n"
    assert read(write("e.csv", table)) == [Document(id="1", text="The pier stands.", title="Fiction")]


def test_a_claims_verdict_is_its_rating_and_a_document_may_share_its_table(write):
    table = "id,Claim,text,Verdict\n1,The pier fell.,,False\n2,,The pier stands.,\n"
    assert read(write("e.csv", table)) == [
        FactCheck(id="1", claim="The pier fell.", rating="False"),
        Document(id="2", text="The pier stands."),
    ]


def test_a_claims_verdict_that_could_run_either_way_is_not_guessed(write):
    [problem] = read(write("e.csv", "id,claim,is_fake\n1,The pier fell.,True\n"))
    assert "rating is missing, and `is_fake` may hold it" in str(problem)
