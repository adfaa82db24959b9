"""Makes each decided claim a fact-check in the evidence, with the platform as its publisher."""

import asyncio
from dataclasses import dataclass

import structlog
from sqlalchemy import Connection

from streams.core.evidence import DECIDED_CLAIM, FactCheck
from streams.core.failures import Unusable
from streams.database.connection import Database
from streams.database.installation import read_installation, update_installation
from streams.evidence.banking import PhotoLoader
from streams.evidence.photos import BankedView
from streams.evidence.store import EvidenceStore
from streams.intake.images import ImageLoader
from streams.queue.claim_store import decided_claims, images_of

_NO_WORDS = "A picture that moderators have reviewed"

log = structlog.get_logger()


@dataclass
class OwnFactChecks:
    database: Database
    store: EvidenceStore
    """The one that holds only these."""
    images: ImageLoader
    publisher: str
    _published: tuple[int, str | None] | None = None

    async def publish(self) -> None:
        """Brings the evidence in step with the database. It is quick when nothing has changed.

        A damaged store is written afresh.
        """
        revision = (await self.database.read(read_installation)).claims_revision
        try:
            version, is_damaged = (await asyncio.to_thread(self.store.current)).version, False
        except Unusable:
            version, is_damaged = None, True
        if is_damaged or self._published != (revision, version):
            stored = await asyncio.to_thread(self.store.records)
            have = {record.id: record for record in stored if isinstance(record, FactCheck)}
            wanted, changed = await self.database.read(self._differences, {} if is_damaged else have)
            if is_damaged or changed or have.keys() - wanted:
                views = dict[str, list[BankedView]]()
                banked = {id: check.images for id, check in have.items()}
                loaded = await PhotoLoader(self.images, banked, views, log.warning).with_keys(changed)
                await asyncio.to_thread(
                    self.store.update, loaded, have.keys() - wanted, new_views=views, accept_loss=True
                )
            await self.database.write(update_installation, evidence_revision=revision)
            self._published = revision, (await asyncio.to_thread(self.store.current)).version
        await asyncio.to_thread(self.store.delete_old_versions)

    def _differences(
        self, connection: Connection, have: dict[str, FactCheck]
    ) -> tuple[set[str], list[FactCheck]]:
        """The ids that the evidence should have, and the fact-checks that it lacks or has out of date."""
        wanted, changed = set(), []
        for claim in decided_claims(connection):
            old = have.get(id := DECIDED_CLAIM + claim.id)
            if old and (old.published, old.publisher) == (claim.changed_at, self.publisher):
                wanted.add(id)
            elif (images := images_of(connection, claim.id)) or claim.text:
                wanted.add(id)
                changed.append(
                    FactCheck(
                        id=id,
                        claim=claim.text or _NO_WORDS,
                        rating=claim.rating,
                        publisher=self.publisher,
                        published=claim.changed_at,
                        images=images,
                    )
                )
        return wanted, changed
