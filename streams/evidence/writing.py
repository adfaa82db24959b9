"""Writes the files of a version of the evidence."""

from collections.abc import Collection, Mapping
from pathlib import Path

from streams.core.evidence import Document, Evidence, FactCheck, HashList
from streams.core.fields import digest
from streams.evidence.contents import Contents, unknown_records, write_ids
from streams.evidence.corpus import Progress, write_corpus
from streams.evidence.fact_checks import SENTENCE_ENCODER, write_fact_checks
from streams.evidence.manifest import FORMAT, MANIFEST, Manifest
from streams.evidence.photos import BankedView, write_photos
from streams.hub import exact_name, fingerprint


def write_version(
    draft: Path,
    records: Collection[Evidence],
    lost: frozenset[str],
    stored: Contents,
    embedder: str,
    new_views: Mapping[str, list[BankedView]],
    progress: Progress,
) -> str:
    """Gives the version's name, which follows from its content. Vectors and views of `stored` are reused."""

    def views_of_key(key: str) -> list[BankedView]:
        return stored.views.of_photo(key) if stored.views and key not in new_views else new_views[key]

    others = [record for record in records if not isinstance(record, Document)]
    if owners := [each for each in others if isinstance(each, HashList) or each.pdq or each.images]:
        write_photos(draft / "photos", owners, views_of_key)
    known = stored.vectors()
    documents = [record for record in records if isinstance(record, Document)]
    write_corpus(draft / "documents", documents, embedder, known, progress)
    write_fact_checks(draft / "fact-checks", [r for r in others if isinstance(r, FactCheck)], known, progress)

    content = (path.read_bytes() for path in sorted(draft.glob("*/records.jsonl")))
    name = digest(str(FORMAT), fingerprint(embedder), SENTENCE_ENCODER, *content)
    # The same name proves that every record of a damaged version is back.
    still_lost = sorted(lost - {unknown_records(name)})
    manifest = Manifest(format=FORMAT, embedder=exact_name(embedder), lost=tuple(still_lost))
    (draft / MANIFEST).write_text(manifest.model_dump_json(exclude_defaults=True), "utf-8")
    write_ids(draft, records, still_lost)
    return digest(name, *still_lost) if still_lost else name
