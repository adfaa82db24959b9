"""What the next version of the evidence takes over from a stored one, which may be damaged."""

import json
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from streams.core.evidence import Document, Evidence, FactCheck, HashList
from streams.evidence.corpus import stored_vectors
from streams.evidence.damage import VIEW_FILES, find_damage
from streams.evidence.first_format import upgraded_fact_checks, with_source
from streams.evidence.manifest import MANIFEST, read_manifest
from streams.evidence.photos import StoredViews
from streams.int8.text_model import Vector

_IDS = "ids.json"
_KINDS: dict[str, type[Evidence]] = {
    "documents/records.jsonl": Document,
    "fact-checks/records.jsonl": FactCheck,
    "photos/records.jsonl": HashList,
}


@dataclass(frozen=True)
class Contents:
    records: dict[str, Evidence] = field(default_factory=dict)
    lost: frozenset[str] = frozenset()
    """The ids of the records that are gone, or whose photos are."""
    is_damaged: bool = False
    version: str | None = None
    embedder: str | None = None
    corpora: Sequence[Path] = ()
    """The folders whose vectors are whole."""
    views: StoredViews | None = None

    def vectors(self) -> dict[bytes, Vector]:
        return {key: vector for corpus in self.corpora for key, vector in stored_vectors(corpus)}


def unknown_records(version: str) -> str:
    """Stands among the lost ids for those that cannot be named."""
    return f"unknown records of version {version}"


def write_ids(draft: Path, records: Collection[Evidence], lost: Collection[str]) -> None:
    """Each id with its line's checksum, so that what damage takes can be named."""
    ids: dict[str, int | None] = dict.fromkeys(sorted(lost))
    for name, kind in _KINDS.items():
        of_kind = (record for record in records if isinstance(record, kind))
        for record, line in zip(of_kind, _lines(draft / name), strict=True):
            ids.setdefault(record.id, zlib.crc32(line))
    (draft / _IDS).write_text(json.dumps(ids), "ascii")


def read_contents(version: Path) -> Contents:
    damaged = set(find_damage(version))
    manifest = None if MANIFEST in damaged else read_manifest(version)
    records, lost = _whole_records(version, damaged)
    lost.update(manifest.lost if manifest else ())
    corpora = [
        version / corpus
        for corpus in ("documents", "fact-checks")
        if not damaged & {f"{corpus}/passages.npy", f"{corpus}/vectors.npy"}
    ]
    has_views = (version / "photos").exists() and not damaged & VIEW_FILES
    later_files = (version / name for name in (_IDS, "fact-checks/codes.npy"))
    is_first_format = manifest.format == 1 if manifest else not any(map(Path.exists, later_files))
    for id, record in records.items():
        if isinstance(record, FactCheck) and is_first_format:
            records[id] = with_source(record)
        elif isinstance(record, FactCheck) and record.images and not has_views:
            records[id] = record.model_copy(update={"images": ()})
            lost.add(id)
    if is_first_format and not damaged:
        corpora.append(upgraded_fact_checks(version))
    views = StoredViews(version / "photos") if has_views else None
    embedder = manifest.embedder if manifest else None
    return Contents(records, frozenset(lost), bool(damaged), version.name, embedder, corpora, views)


def _whole_records(version: Path, damaged: set[str]) -> tuple[dict[str, Evidence], set[str]]:
    """The records that are as they were written, and the ids of the others. It may add to `damaged`."""
    ids = _read_ids(version) if damaged and _IDS not in damaged else None
    records: dict[str, Evidence] = {}
    for name, kind in _KINDS.items():
        for line in _lines(version / name):
            try:
                record = kind.model_validate_json(line)
            except ValidationError:
                damaged.add(name)
                continue
            if name not in damaged or ids is None or ids.get(record.id) == zlib.crc32(line):
                records[record.id] = record
    if ids is None:
        return records, {unknown_records(version.name)} if damaged & _KINDS.keys() else set()
    return records, {id for id, checksum in ids.items() if checksum is None or id not in records}


def _read_ids(version: Path) -> Mapping[str, int | None] | None:
    """None for a version that an earlier release wrote."""
    try:
        return dict(json.loads((version / _IDS).read_bytes()))
    except FileNotFoundError, ValueError:
        return None


def _lines(file: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), file.open("rb") as lines:
        yield from lines
