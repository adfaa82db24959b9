import json
import re
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup

from streams.audit.report.figures import Period, make_report
from streams.audit.report.page import render_page
from tests.audit.events import minute, screened
from tests.queue.stored import DAM, decision, match, own_match, post

ATTACK = '<script>alert(1)</script><img src="https://example.org/x"> is true.'


def test_each_figure_counts_posts_once_and_a_claim_as_one_decision(stored):
    stored.add(
        *(post(f"copy-{n}", DAM, match(), label="refuted", language="en") for n in range(10)),
        *(post(f"single-{n}", f"Bus {n} crashed.", label="refuted") for n in range(3)),
        post("waiting", ATTACK, reason="too_little_evidence"),
        screened("edited", 0, "low_risk", language="en"),
        screened("edited", 2, "unscored", reason="language", language="es"),
        screened("earlier", -3000, "low_risk"),
    )
    id = stored.history("copy-0").claim_id
    stored.add(decision("fake", 11, claim_id=id), post("later", DAM, own_match(id), label="refuted", at=12))
    stored.add(
        *(decision(label, 3, post_id=f"single-{n}") for n, label in enumerate(["real", "fake", "dismissed"]))
    )

    report = stored.read(make_report, Period(minute(-1), None))
    assert report.posts.by_label == {"refuted": 14, "unverified": 1, "unscored": 1}
    assert report.posts.by_reason == {"unscored": {"language": 1}, "unverified": {"too_little_evidence": 1}}
    assert report.posts.by_language == {"en": 10, "unknown": 5, "es": 1}
    assert report.largest_claims[0].model_dump() == {
        "claim_id": id,
        "text": DAM,
        "posts": 11,
        "queued": 0,
        "decision": "fake",
    }
    overturned = report.verdicts["refuted"].overturned
    assert (overturned.count, overturned.of, overturned.interval) == (1, 4, pytest.approx((0.0456, 0.6994)))
    made = report.decisions
    assert (made.on_posts, made.on_claims, made.posts_that_inherited) == (3, 1, 11)
    assert (made.timed, made.median_seconds, made.p90_seconds) == (4, 120, 600)
    assert (report.backlog.posts, report.backlog.claims, report.backlog.refuted) == (1, 1, 0)

    page = BeautifulSoup(
        render_page(stored.read(make_report, Period(minute(-4000), None)), "<b>"), "html.parser"
    )
    assert ATTACK in page.get_text()
    assert not page.select("script, img, link, [src], [href]")
    assert len(page.select(".columns")) == 2


def test_any_period_counts_exactly_its_own_posts(stored):
    times = range(-300, 0, 7)
    stored.add(*(screened(f"p{at}", at, "low_risk") for at in times))
    for since, until in (-300, 0), (-299, -6), (-200, -195), (-251, -130), (-20, 500):
        report = stored.read(make_report, Period(minute(since), minute(until)))
        assert report.posts.total == sum(since <= at < until for at in times)
    empty = stored.read(make_report, Period(minute(900), minute(900) + timedelta(days=400)))
    assert "Nothing was decided" in render_page(empty, "name")


def test_decisions_on_a_sample_estimate_what_is_missed_and_other_decisions_do_not(
    stream, queue_worker, command, monkeypatch, tmp_path
):
    monkeypatch.setenv("FACTSTREAM_PRIVATE_POSTS", "screen")
    stream.post(*({"id": f"p{n}", "text": f"My bus {n} is late again"} for n in range(20)))
    stream.post({"id": "private", "text": "My bus is late again", "visibility": "private"})
    assert {event.label for event in stream.work("screen")} == {"low_risk"}
    stream.decide({"post_id": "p0", "label": "fake"})

    (first,) = command("report", "--since", "1h", "--sample", 100).rows
    assert sorted(each["post"]["text"] for each in first["sample"]) == sorted(
        f"My bus {n} is late again" for n in range(1, 20)
    )
    assert first["missed"]["estimate"] is None
    draws = {
        json.dumps(command("report", "--since", "1h", "--sample", 3).rows[0]["sample"]) for _ in range(6)
    }
    assert len(draws) > 1

    stream.decide(*({"post_id": f"p{n}", "label": "fake" if n < 3 else "real"} for n in range(1, 11)))
    (second,) = command("report", "--since", "1h", "--html", tmp_path / "page.html").rows
    assert (second["missed"]["fake"]["share"], second["missed"]["estimate"]) == (0.2, 4)
    assert re.search(r"reviewed 10 of 19", (tmp_path / "page.html").read_text())
    assert command("queue").rows == []
