"""Reads evidence from files: records, ClaimReview markup, text, Markdown, HTML and hash lists."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from markdown_it import MarkdownIt

from streams.core.evidence import Document, Evidence, FactCheck, HashList
from streams.core.failures import BadRecord, Refusal
from streams.core.fields import digest
from streams.core.post import Limits
from streams.evidence.claimreview import claim_reviews
from streams.evidence.hash_lists import is_hash_list, read_hashes
from streams.evidence.pages import Page, read_page
from streams.evidence.ratings import read_rating
from streams.intake.binary import binary_kind
from streams.intake.images import from_folder
from streams.intake.posts import split_cell
from streams.intake.rows import Row, as_row, read_records, validate


def _text(path: Path) -> Page:
    return Page(text="\n".join(line.rstrip() for line in path.read_text("utf-8-sig").splitlines()).strip())


def _markdown(path: Path) -> Page:
    return read_page(MarkdownIt().enable("table").render(_text(path).text))


def _html(path: Path) -> Page:
    return read_page(path.read_bytes())


_PROSE = {".txt": _text, ".md": _markdown, ".markdown": _markdown, ".html": _html, ".htm": _html}
_SAVE_AS_TEXT = "save it as text, HTML or CSV, in UTF-8"
_FIXES = {
    "a picture": "to add a known photo, name it under `images` in a fact-check",
    "compressed": "unpack it",
}

_VERDICT_NAME = re.compile(
    r"\b(verdicts?|(review|textual)?ratings?|label|ruling|veracity|truth|factuality|true|false|fake|hoax|"
    r"debunked|misinformation|veredicto|veredito|verdetto|calificaci[oó]n|bewertung|urteil|oordeel)\b"
)
# Under any other name, a bare true or false is taken for a flag, such as `archived`.
_OUTCOME_NAME = re.compile(r"\b(status|result|outcome|conclusion|assessment|class|classification|check)\b")
_BETWEEN_WORDS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_LONGEST_RATING = 30


def read_evidence(paths: Iterable[Path], limits: Limits) -> Iterator[Evidence | BadRecord]:
    """The evidence in these files. A record that cannot be read is named by its place."""
    seen: dict[str, Evidence] = {}
    for path in paths:
        for place, record in _read_file(path, limits) or [
            (str(path), BadRecord("invalid", "no evidence in it"))
        ]:
            if isinstance(record, BadRecord):
                yield BadRecord(record.cause, f"{place}: {record}")
            elif seen.setdefault(record.id, record) != record:
                yield BadRecord("invalid", f"{place}: an earlier record has the id {record.id}")
            else:
                yield record


def file_id(path: Path) -> str:
    """The same for a file after it is edited, and another for its namesake in another folder."""
    return f"{path.name}-{digest(bytes(path.resolve()))[:8]}"


def _read_file(path: Path, limits: Limits) -> list[tuple[str, Evidence | BadRecord]]:
    if kind := _binary_kind(path):
        return [(str(path), BadRecord("not_text", f"the file is {kind}; {_FIXES.get(kind, _SAVE_AS_TEXT)}"))]
    if _PROSE.get(path.suffix.lower(), _text) is _text and is_hash_list(path):
        return [(str(path), record) for record in _read_hash_list(path)]
    if path.suffix.lower() in _PROSE:
        return [(str(path), record) for record in _read_prose(path, limits)]
    rows = list(read_records(path, limits))
    # The whole file decides, so that a rumour rated "Misleading", or not yet rated, is known as one too.
    verdict_columns = {
        column
        for _, row in rows
        if isinstance(row, dict)
        for column, value in row.items()
        if _holds_a_verdict(column, value)
    }
    found = ((place, record) for place, row in rows for record in _from_row(row, verdict_columns))
    return [(place, _with_image_paths(record, path.parent, limits)) for place, record in found]


def _binary_kind(path: Path) -> str | None:
    """A pipe can be read only once, so it is left to its reader, as is a file that cannot be opened."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return binary_kind(path, file.peek())
    return None


def _with_image_paths(record: Evidence | BadRecord, folder: Path, limits: Limits) -> Evidence | BadRecord:
    if not (isinstance(record, FactCheck) and record.images):
        return record
    if len(record.images) > limits.max_images:
        return BadRecord("over_limit", f"it has more images than max_images ({limits.max_images})")
    images = tuple(from_folder(folder, image) for image in record.images if image.strip())
    return record.model_copy(update={"images": images})


def _read_hash_list(path: Path) -> Iterator[HashList | BadRecord]:
    found = list(read_hashes(path))
    yield from (line for line in found if isinstance(line, BadRecord))
    if not (hashes := sorted({line for line in found if isinstance(line, str)})):
        yield BadRecord("invalid", "it has no PDQ hash of a harmful image, so this hash list is now empty")
    yield HashList(id=file_id(path), name=path.name, pdq=tuple(hashes))


def _holds_a_verdict(column: str, value: object) -> bool:
    name = _BETWEEN_WORDS.sub(" ", column).lower().strip()
    if _VERDICT_NAME.search(name):
        return True
    if name in Document.model_fields or name in FactCheck.model_fields or not isinstance(value, str | bool):
        return False
    words = str(value)
    if words.strip().lower() in {"true", "false"}:
        return _OUTCOME_NAME.search(name) is not None
    return len(words) <= _LONGEST_RATING and read_rating(words) == "false"


def _from_row(record: Row | BadRecord, verdict_columns: set[str]) -> Iterable[Evidence | BadRecord]:
    if isinstance(record, BadRecord):
        return [record]
    row = as_row(record)
    is_ours = "id" in row and ("text" in row or "claim" in row)
    if not is_ours and row.keys() & {"@context", "@type", "@graph"}:
        return claim_reviews(row)
    columns = as_row(dict.fromkeys(record, True))
    verdicts = [column for column in record if column in verdict_columns]
    if "claim" in columns:
        # Where documents and fact-checks share a table, a document leaves the others' cells empty.
        verdicts = [column for column in verdicts if as_row({column: record[column]})]
    return [_fact_check(row, verdicts) if "claim" in row else _document(row, verdicts)]


def _fact_check(row: Row, verdicts: list[str]) -> FactCheck | BadRecord:
    for key in ("images", "pdq"):
        if isinstance(cell := row.get(key), str):
            row = row | {key: split_cell(cell)}
    if "rating" in row or not verdicts:
        return validate(FactCheck, row)
    if "verdict" in row:
        return validate(FactCheck, row | {"rating": row["verdict"]})
    # "True" under `is_fake` or `label` may mean that the claim is false.
    return BadRecord(
        "invalid",
        f"rating is missing, and `{verdicts[0]}` may hold it; name that column `rating`, or remove it",
    )


def _document(row: Row, verdicts: list[str]) -> Document | BadRecord:
    if not verdicts:
        return validate(Document, row)
    # As a document, a rumour would be evidence for itself.
    return BadRecord(
        "invalid",
        f"claim is missing, and `{verdicts[0]}` holds verdicts, so `text` may be a rumour; for a fact-check, "
        f"name the columns `claim` and `rating`; for a document, remove `{verdicts[0]}`",
    )


def _read_prose(path: Path, limits: Limits) -> Iterable[Evidence | BadRecord]:
    try:
        if path.stat().st_size > limits.max_record_bytes:
            return [BadRecord("over_limit", f"the file is over max_record_bytes ({limits.max_record_bytes})")]
        page = _PROSE[path.suffix.lower()](path)
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        return [BadRecord("not_text", "the file is not UTF-8; save it as UTF-8")]
    row = vars(page) | {"id": file_id(path), "title": page.title or path.stem}
    # A fact-check's page quotes the rumour, so it must not also become a document that could support it.
    return list(claim_reviews(page.markup)) or [validate(Document, row)]
