"""Mends the evidence, as far as that needs nothing from the operator."""

import asyncio

from streams.app.audit import own_fact_checks
from streams.app.database import open_database
from streams.app.evidence import open_evidence
from streams.core.failures import Unusable
from streams.evidence.corpus import Progress
from streams.evidence.store import EvidenceStore, UpdateSummary
from streams.intake.images import ImageLoader
from streams.settings import Settings


def repair_evidence(settings: Settings, progress: Progress, *, accept_loss: bool) -> UpdateSummary:
    store = open_evidence(settings)
    assert store.own
    try:
        store.own.current()
    except Unusable:
        asyncio.run(_publish_decided_claims(settings, store))
    return store.update(progress=progress, accept_loss=accept_loss)


async def _publish_decided_claims(settings: Settings, store: EvidenceStore) -> None:
    async with ImageLoader(settings) as images:
        await own_fact_checks(settings, open_database(settings), store, images).publish()
