"""Opens the current version of the evidence index, and publishes the next."""

import fcntl
import shutil
import threading
import weakref
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from streams.core.evidence import Document, Evidence, FactCheck
from streams.core.failures import Unusable
from streams.core.fields import Frozen, digest
from streams.evidence.change_log import ChangeLog
from streams.evidence.contents import Contents, read_contents, unknown_records
from streams.evidence.corpus import Corpus, Progress
from streams.evidence.damage import FileWatch, checked_manifest
from streams.evidence.fact_checks import FactCheckIndex
from streams.evidence.first_format import upgraded_fact_checks
from streams.evidence.index import Index, join_versions, split_version
from streams.evidence.manifest import MANIFEST
from streams.evidence.matching.heads import Heads
from streams.evidence.matching.matcher import Matcher
from streams.evidence.photos import BankedView, PhotoBank
from streams.evidence.publishers import is_trusted
from streams.evidence.writing import write_version
from streams.hub import exact_name
from streams.version_store import UNKNOWN, VersionStore
from streams.vision.views import ImageReader


@dataclass(frozen=True)
class MatchSettings:
    heads: Heads
    threshold: float
    trusted_publishers: tuple[str, ...]
    reader: ImageReader


class UpdateSummary(Frozen):
    added: int
    replaced: int
    removed: int
    documents: int
    fact_checks: int
    images: int
    hashes: int
    version: str | None


class EvidenceStore:
    """The platform's own fact-checks are in a second, small store, so that a decision rewrites no other."""

    def __init__(
        self, folder: Path, embedder: str, matching: MatchSettings, own: EvidenceStore | None = None
    ) -> None:
        self.versions, self._changes, self.own = VersionStore(folder), ChangeLog(folder), own
        self._embedder = embedder
        self._matching = matching
        self._empty = Index(Matcher([], matching.heads, matching.threshold), matching.reader)
        self._index = self._joined = self._empty
        self._watch: FileWatch | None = None
        self._lock = threading.Lock()

    def current(self) -> Index:
        """The published version. Its files stay for as long as anyone holds on to it.

        Raises `Unusable` while any part of it is damaged or lost.
        """
        published, own = self._published(), self.own.current() if self.own else None
        with self._lock:
            if not (own and own.fact_checks and own.version):
                self._joined = published
            elif (
                version := join_versions(published.version, own.version)
            ) != self._joined.version or self._joined.own is not own:
                indexes = [index.fact_checks for index in (own, published) if index.fact_checks]
                matcher = Matcher(indexes, self._matching.heads, self._matching.threshold)
                # Holding `published` keeps its files, as holding `own` keeps those.
                self._joined = replace(published, matcher=matcher, version=version, own=own)
                weakref.finalize(self._joined, id, published)
            return self._joined

    def update(
        self,
        add: Iterable[Evidence] = (),
        remove: Collection[str] = (),
        progress: Progress = lambda vectors, total: vectors,
        *,
        restore: bool = True,
        new_views: Mapping[str, list[BankedView]] | None = None,
        accept_loss: bool = False,
    ) -> UpdateSummary:
        """Publishes the next version, whole or not at all. A record replaces any with the same id.

        Without `restore`, records that were once removed stay out. `new_views` has those of the photos that
        the index lacks. It also mends damage, but raises `Unusable` afterwards if records are still lost.
        """
        added = {record.id: record for record in sorted(add, key=self._authority)}
        with self.versions.draft() as draft:
            stored = self._contents()
            before = stored.records
            added = {id: record for id, record in added.items() if self._may_replace(record, before.get(id))}
            left_out = set(remove)
            for id in left_out & before.keys():
                self._withdrawal(id).parent.mkdir(exist_ok=True)
                self._withdrawal(id).touch()
            if not restore:
                left_out |= {
                    id for id in added.keys() - before.keys() - stored.lost if self.was_withdrawn(id)
                }
            after = {id: record for id, record in sorted((before | added).items()) if id not in left_out}
            lost = frozenset() if accept_loss else stored.lost.difference(added, left_out)
            # Only adding moves the index to another embedder: withdrawing evidence must be quick.
            embedder = self._embedder if added else stored.embedder or self._embedder
            is_changed = after != before or lost != stored.lost or stored.is_damaged
            if is_changed or (added and exact_name(embedder) != stored.embedder):
                written = write_version(
                    draft, after.values(), lost, stored, embedder, new_views or {}, progress
                )
                changed = [id for id, record in after.items() if before.get(id) != record]
                self._changes.append(stored.version, written, changed)
                self.versions.publish(draft, written)
            try:
                version = self._published().version
            finally:
                with suppress(Unusable):  # Damage to the decided claims is no failure of this change.
                    version = self.current().version
                self._delete_unused()
        checks = [record for record in after.values() if isinstance(record, FactCheck)]
        return UpdateSummary(
            added=len(after.keys() - before.keys()),
            replaced=sum(before.get(id, record) != record for id, record in after.items()),
            removed=len(before.keys() - after.keys()),
            documents=sum(isinstance(record, Document) for record in after.values()),
            fact_checks=len(checks),
            images=sum(len(check.images) for check in checks),
            hashes=sum(len(record.pdq) for record in after.values() if not isinstance(record, Document)),
            version=version,
        )

    def records(self) -> Iterable[Evidence]:
        """Those that can be read, even while the index is damaged."""
        try:
            return list(self._published().records())
        except Unusable:
            return self._contents().records.values()

    def rebuild_damaged(self) -> None:
        """Makes damaged files again from the records. If records are lost, it leaves every file as it is."""
        for store in filter(None, (self.own, self)):
            try:
                store._published()
            except Unusable:
                if (stored := store._contents()).is_damaged and not stored.lost:
                    store.update()

    def delete_old_versions(self) -> None:
        """Those that were still being read when a later one was published."""
        if len(self.versions.versions()) > 1:
            with self.versions.draft():
                self._published()  # Lets go of an older one. It raises while one may be needed for mending.
                self._delete_unused()

    def was_withdrawn(self, id: str) -> bool:
        return self._withdrawal(id).exists() or bool(self.own and self.own.was_withdrawn(id))

    def changed_between(self, old: str | None, new: str | None) -> frozenset[str] | None:
        """The ids that were added or replaced from one version to a later one. None, if that is not known."""
        (old, old_own), (new, new_own) = split_version(old), split_version(new)
        published = self._changes.since(old, new)
        own = self.own._changes.since(old_own, new_own) if self.own and new_own else frozenset[str]()
        return None if published is None or own is None else published | own

    def _published(self) -> Index:
        with self._lock:
            while not self._is_open(folder := self.versions.current()):
                self._index = self._joined = self._empty
                try:
                    self._index = self._open(folder) if folder else self._empty
                except (OSError, ValueError) as error:
                    # If the pointer has moved on, a writer has just deleted this version.
                    if self.versions.current() == folder:
                        raise Unusable(
                            "the evidence", f"cannot open the evidence in {folder}: {error}"
                        ) from None
            return self._index

    def _is_open(self, folder: Path | None) -> bool:
        if not (folder and self._watch):
            return not folder and self._index is self._empty
        return folder.name == self._index.version and not self._watch.has_changed()

    def _contents(self) -> Contents:
        if not (folder := self.versions.current()):
            return Contents()
        if folder.exists():
            return read_contents(folder)
        # The pointer is damaged. If it names no other, a version that is alone is the one that it named.
        others = sorted(self.versions.versions(), key=lambda other: other.stat().st_mtime)
        newest = read_contents(others[-1]) if others else Contents()
        if len(others) == 1 and (folder.name == UNKNOWN or others[0].name.startswith(folder.name)):
            return replace(newest, is_damaged=True)
        return replace(newest, is_damaged=True, lost=newest.lost | {unknown_records(folder.name)})

    def _may_replace(self, new: Evidence, old: Evidence | None) -> bool:
        """What anyone can publish must not change what the operator has added or named."""
        return not old or self._authority(new) >= self._authority(old)

    def _authority(self, record: Evidence) -> int:
        """The operator's records come above a trusted publisher's, and those above anyone else's."""
        if isinstance(record, FactCheck) and record.from_open_source:
            return is_trusted(record, self._matching.trusted_publishers)
        return 2

    def _withdrawal(self, id: str) -> Path:
        """An empty file, which exists if this id was ever removed."""
        return self.versions.folder / "withdrawn" / digest(id)

    def _open(self, folder: Path) -> Index:
        # Made before the check, so that no damage falls between the two.
        self._watch = FileWatch(folder)
        manifest = checked_manifest(folder)
        lease = (folder / MANIFEST).open("rb")
        fcntl.flock(lease, fcntl.LOCK_SH)
        documents = Corpus(folder / "documents", Document)
        checks_folder = upgraded_fact_checks(folder) if manifest.format == 1 else folder / "fact-checks"
        fact_checks = FactCheckIndex(checks_folder, self._matching.trusted_publishers)
        matcher = Matcher(
            [fact_checks] if fact_checks else [], self._matching.heads, self._matching.threshold
        )
        bank = folder / "photos"
        photos = PhotoBank(bank, self._matching.trusted_publishers) if bank.exists() else None
        reader = self._matching.reader
        index = Index(matcher, reader, folder.name, manifest.embedder, documents, fact_checks, photos)
        weakref.finalize(index, lease.close)
        return index

    def _delete_unused(self) -> None:
        """A reader holds a shared lock on its version."""
        swept = self.versions.folder / "swept"
        shutil.rmtree(swept, ignore_errors=True)
        for folder in self.versions.versions():
            if folder != self.versions.current():
                with suppress(BlockingIOError), (folder / MANIFEST).open("ab") as lease:
                    fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    # Moved first, so that a crash cannot leave half a version to be published again.
                    shutil.rmtree(folder.rename(swept))
