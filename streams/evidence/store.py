"""Opens the current version of the evidence index, and publishes the next."""

import fcntl
import re
import shutil
import threading
import weakref
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from streams.cache import built_once
from streams.core.evidence import Document, Evidence, FactCheck, HashList
from streams.core.failures import Refusal
from streams.core.fields import Frozen, digest
from streams.evidence.change_log import ChangeLog
from streams.evidence.corpus import Corpus, Progress, write_corpus
from streams.evidence.fact_checks import SENTENCE_ENCODER, FactCheckIndex, write_fact_checks
from streams.evidence.index import Index, join_versions, split_version
from streams.evidence.matching.heads import Heads
from streams.evidence.matching.matcher import Matcher
from streams.evidence.photos import BankedView, PhotoBank, write_photos
from streams.evidence.publishers import is_trusted
from streams.int8.text_model import fingerprint
from streams.version_store import VersionStore
from streams.vision.views import ImageReader

_FORMAT = 2
_REVIEW_ID = re.compile(r"review-[0-9a-f]{16}")


@dataclass(frozen=True)
class MatchSettings:
    heads: Heads
    threshold: float
    trusted_publishers: tuple[str, ...]
    reader: ImageReader


class _Manifest(Frozen):
    format: int
    embedder: str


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
        self, folder: Path, embedder: str, matching: MatchSettings, own: "EvidenceStore | None" = None
    ) -> None:
        self.versions, self._changes, self.own = VersionStore(folder), ChangeLog(folder), own
        self._embedder = embedder
        self._matching = matching
        self._index = Index(Matcher([], matching.heads, matching.threshold), matching.reader)
        self._joined = self._index
        self._lock = threading.Lock()

    def current(self) -> Index:
        """The published version. Its files stay for as long as anyone holds on to it."""
        published, own = self._published(), self.own.current() if self.own else None
        with self._lock:
            if not (own and own.fact_checks and own.version):
                self._joined = published
            elif (version := join_versions(published.version, own.version)) != self._joined.version:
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
    ) -> UpdateSummary:
        """Publishes the next version, whole or not at all. A record replaces any with the same id.

        Without `restore`, records that were once removed stay out. `new_views` has those of the photos that
        the index lacks.
        """
        added = {record.id: record for record in sorted(add, key=self._authority)}
        with self.versions.draft() as draft:
            before = {record.id: record for record in self._published().records()}
            added = {id: record for id, record in added.items() if self._may_replace(record, before.get(id))}
            left_out = set(remove)
            for id in left_out & before.keys():
                self._withdrawal(id).parent.mkdir(exist_ok=True)
                self._withdrawal(id).touch()
            if not restore:
                left_out |= {id for id in added.keys() - before.keys() if self.was_withdrawn(id)}
            after = {id: record for id, record in sorted((before | added).items()) if id not in left_out}
            # Only adding moves the index to another embedder: withdrawing evidence must be quick.
            embedder = self._embedder if added else self._published().embedder
            if after != before or embedder != self._published().embedder:
                self._write_photos(draft, after.values(), new_views or {})
                written = self._write(draft, after.values(), embedder, progress)
                changed = [id for id, record in after.items() if before.get(id) != record]
                self._changes.append(self._published().version, written, changed)
                self.versions.publish(draft, written)
            version = self.current().version
            self._delete_unused(keep=self._published().version)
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

    def delete_old_versions(self) -> None:
        """Those that were still being read when a later one was published."""
        if len(list(self.versions.folder.glob("versions/*/"))) > 1:
            with self.versions.draft():
                self._delete_unused(keep=self._published().version)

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
            while (folder := self.versions.current()) and folder.name != self._index.version:
                try:
                    self._index = self._open(folder)
                except (OSError, ValueError) as error:
                    # If the pointer has moved on, a writer has just deleted this version.
                    if self.versions.current() == folder:
                        raise Refusal(f"cannot open the evidence in {folder}: {error}") from None
            return self._index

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

    def _write_photos(
        self, draft: Path, records: Iterable[Evidence], new_views: Mapping[str, list[BankedView]]
    ) -> None:
        bank = self._published().photos

        def views_of_key(key: str) -> list[BankedView]:
            return bank.banked_views(key) if bank and key not in new_views else new_views[key]

        others = (record for record in records if not isinstance(record, Document))
        if owners := [each for each in others if isinstance(each, HashList) or each.pdq or each.images]:
            write_photos(draft / "photos", owners, views_of_key)

    def _write(self, draft: Path, records: Collection[Evidence], embedder: str, progress: Progress) -> str:
        known = dict(self._published().vectors())
        documents = [record for record in records if isinstance(record, Document)]
        fact_checks = [record for record in records if isinstance(record, FactCheck)]
        write_corpus(draft / "documents", documents, embedder, known, progress)
        write_fact_checks(draft / "fact-checks", fact_checks, known, progress)
        (draft / "manifest.json").write_text(_Manifest(format=_FORMAT, embedder=embedder).model_dump_json())
        content = (path.read_bytes() for path in sorted(draft.glob("*/records.jsonl")))
        return digest(str(_FORMAT), fingerprint(embedder), SENTENCE_ENCODER, *content)

    def _open(self, folder: Path) -> Index:
        lease = (folder / "manifest.json").open("rb")
        fcntl.flock(lease, fcntl.LOCK_SH)
        manifest = _Manifest.model_validate_json(lease.read())
        if manifest.format > _FORMAT:
            raise ValueError("a later release of factstream wrote it; upgrade this one")
        documents = Corpus(folder / "documents", Document)
        checks_folder = _upgraded_fact_checks(folder) if manifest.format == 1 else folder / "fact-checks"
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

    def _delete_unused(self, keep: str | None) -> None:
        """A reader holds a shared lock on its version."""
        swept = self.versions.folder / "swept"
        shutil.rmtree(swept, ignore_errors=True)
        for folder in list(self.versions.folder.glob("versions/*/")):
            if folder.name != keep:
                with suppress(BlockingIOError), (folder / "manifest.json").open("r+b") as lease:
                    fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    # Moved first, so that a crash cannot leave half a version to be published again.
                    shutil.rmtree(folder.rename(swept))


def _upgraded_fact_checks(version: Path) -> Path:
    """Format 1 has another encoder's vectors, and does not say where a ClaimReview came from.

    The upgrade goes to the cache, because workers may have the home read-only, or share it with older ones.
    """

    def upgrade(folder: Path) -> None:
        checks = [
            check.model_copy(update={"from_open_source": bool(_REVIEW_ID.fullmatch(check.id))})
            for check in Corpus(version / "fact-checks", FactCheck).records()
        ]
        structlog.get_logger().info("upgrading the evidence index, once", fact_checks=len(checks))
        write_fact_checks(folder / "fact-checks", checks, {}, lambda vectors, total: vectors)

    return built_once(f"evidence/upgraded-{_FORMAT}-{version.name}", upgrade) / "fact-checks"
