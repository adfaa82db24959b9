"""Reuse, the hourly cap and the longest wait."""

import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import REGISTRY
from werkzeug import Response

from streams.app.database import open_database
from streams.app.verifier import open_verify
from streams.core.evidence import Document
from streams.core.failures import Outage
from streams.database.tables import calls
from streams.settings import load_settings
from tests.faults.endpoint import Endpoint
from tests.ragar.town import BURST, LEMONS, SUNDAYS, poster


def checks(endpoint):
    return endpoint.steps().count("WrittenClaim")


async def test_copies_are_checked_once_in_flight_and_after_a_restart(verify, endpoint, database):
    before = REGISTRY.get_sample_value("factstream_verdicts_reused_total")
    events = await verify(BURST, f"RT @ann: {BURST} https://t.co/x", f"🚨 {BURST}  ") + await verify(BURST)
    assert checks(endpoint) == 1
    assert len({event.verdict for event in events}) == 1
    assert len({event.event_id for event in events}) == 3
    assert REGISTRY.get_sample_value("factstream_verdicts_reused_total") - before == 3


async def test_a_negated_redated_or_reillustrated_post_is_no_copy(verify, endpoint, escalation):
    posts = [
        "The Marlow Dam burst in 2030.",
        "The Marlow Dam burst in 2031.",
        "The Marlow Dam never burst in 2030.",
        escalation("The Marlow Dam burst in 2030.", created_at=datetime(2031, 1, 1, tzinfo=UTC)),
        escalation("The Marlow Dam burst in 2030.", poster()),
    ]
    await verify(*posts)
    assert checks(endpoint) == len(posts)


async def test_new_evidence_or_another_model_ends_the_reuse(verify, endpoint, evidence_store, configure):
    [first] = await verify(BURST)
    evidence_store.update(add=[Document(id="new", text="The Marlow Dam was repainted.")])
    [second] = await verify(BURST)
    configure(endpoint_model="other")
    await verify(BURST)
    assert checks(endpoint) == 3
    assert first.evidence != second.evidence


async def test_a_copy_survives_the_cancelling_of_the_first(endpoint, escalation):
    async with open_verify(load_settings()) as stage:
        first, copy = (asyncio.create_task(stage([escalation(BURST)])) for _ in range(2))
        while not endpoint.requests:  # noqa: ASYNC110  The stand-in runs in another thread.
            await asyncio.sleep(0.001)
        first.cancel()
        [[event]] = await copy
    assert (event.label, checks(endpoint)) == ("refuted", 1)


async def test_the_cap_holds_across_workers_and_keeps_a_share_for_matched_posts(
    verify, endpoint, configure, database
):
    configure(max_calls_per_hour=10, matched_share=0.2)
    await asyncio.gather(*(verify(f"The Marlow Dam burst {n} times.") for n in range(6)))
    assert len(endpoint.requests) == 5
    [unmatched] = await verify(SUNDAYS)
    matched, _ = await verify(LEMONS.claim, f"Share this: {LEMONS.claim}")
    assert (unmatched.label, unmatched.reason, matched.label) == ("unverified", "over_budget", "refuted")
    assert len(endpoint.requests) == 7


async def test_no_call_is_spent_on_a_check_that_cannot_end(verify, endpoint, configure):
    configure(max_calls_per_hour=32, matched_share=0)
    events = await verify(*(f"The Marlow Dam burst {n} times." for n in range(20)))
    assert Counter(event.reason for event in events) == {None: 5, "over_budget": 15}
    assert len(endpoint.requests) == 25


@pytest.mark.parametrize(("trouble", "spent"), [("nothing", 4), ("a hang-up", 0)])
async def test_only_a_call_that_times_out_is_counted_and_it_makes_no_label(
    endpoint, configure, escalation, trouble, spent
):
    (away := Endpoint()).trouble = trouble
    configure(endpoint_url=away.url, endpoint_timeout_seconds=0.05 if spent else 60, max_calls_per_hour=12)
    async with open_verify(load_settings()) as stage:
        for _ in range(3):
            with pytest.raises(Outage):
                await stage([escalation(BURST)])
    away.shutdown()
    assert len(await open_database(load_settings()).read(lambda c: c.execute(calls.select()).all())) == spent


async def test_calls_come_back_after_an_hour(verify, endpoint, configure, database):
    configure(max_calls_per_hour=5, matched_share=0)
    await verify(BURST)
    [refused] = await verify(SUNDAYS)
    with database.transaction(writes=True) as connection:
        connection.execute(calls.update().values(at=datetime.now(UTC) - timedelta(hours=1)))
    [later] = await verify(SUNDAYS)
    assert (refused.reason, later.reason) == ("over_budget", None)


async def test_an_outage_costs_no_budget_and_no_call_is_paid_twice(endpoint, configure, escalation):
    configure(max_calls_per_hour=13, matched_share=0)
    endpoint.interrupt = lambda step, _: Response("", 503) if step == "Veracity" else None
    async with open_verify(load_settings()) as stage:
        for _ in range(3):
            with pytest.raises(Outage):
                await stage([escalation(BURST)])
        endpoint.interrupt = lambda *_: None
        [[event]] = await stage([escalation(BURST)])
    assert (event.label, checks(endpoint)) == ("refuted", 1)


async def test_a_post_that_waited_over_a_day_is_not_checked(verify, endpoint, escalation):
    now = datetime.now(UTC)
    [late] = await verify(escalation(BURST, screened_at=now - timedelta(hours=25)))
    assert (late.label, late.reason, endpoint.requests) == ("unverified", "waited_too_long", [])
    [old] = await verify(escalation(BURST, created_at=now - timedelta(days=400)))
    assert old.label == "refuted"
