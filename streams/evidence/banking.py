"""Loads the images that new fact-checks name, under the limits and the guard of a post's images."""

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from itertools import batched

from streams.core.concurrency import run_concurrently, run_in, thread_pool
from streams.core.evidence import Evidence, FactCheck
from streams.core.failures import Report
from streams.core.fields import digest
from streams.core.post import Post
from streams.evidence.photos import BankedView, views_to_bank
from streams.intake.decoding import BadImage
from streams.intake.images import ImageLoader

_AT_ONCE = 16
_REFERENCE_SHOWN = 100


@dataclass(frozen=True)
class PhotoLoader:
    images: ImageLoader
    banked: Mapping[str, tuple[str, ...]]
    """The keys of the photos that each fact-check has already."""
    views: MutableMapping[str, list[BankedView]]
    """Gets the views of each new photo, by its key."""
    report: Report

    async def with_keys(self, records: Sequence[Evidence]) -> list[Evidence]:
        """The records, with the keys of their images in place of the references."""
        checks = (record for record in records if isinstance(record, FactCheck) and record.images)
        loaded: dict[str, FactCheck] = {}
        for batch in batched(checks, _AT_ONCE):
            loaded |= {check.id: check for check in await run_concurrently(*map(self._with_keys, batch))}
        return [loaded.get(record.id, record) for record in records]

    async def _with_keys(self, check: FactCheck) -> FactCheck:
        """A link that fails today does not take a photo out of the bank."""
        keys = [await self._load(check.id, number, image) for number, image in enumerate(check.images, 1)]
        kept = () if all(keys) else self.banked.get(check.id, ())
        return check.model_copy(update={"images": tuple(dict.fromkeys(filter(None, [*kept, *keys])))})

    async def _load(self, id: str, number: int, reference: str) -> str | None:
        content, skipped = await self.images.load(Post(id=id, images=(reference,)))
        try:
            if skipped:
                raise BadImage(skipped[0].reason)
            key = digest(*content.images)
            if key not in self.views and key not in self.banked.get(id, ()):
                self.views[key] = await run_in(thread_pool(), views_to_bank, *content.images)
        except BadImage as error:
            # A link's query may hold a signature.
            shown = reference.partition("?")[0][:_REFERENCE_SHOWN]
            self.report(f"fact-check {id}: image {number} ({shown}) is left out: {error}")
            return None
        return key
