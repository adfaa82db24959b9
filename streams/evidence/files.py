"""Reads evidence from files: records, ClaimReview markup, text, Markdown and HTML."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from markdown_it import MarkdownIt

from streams.core.evidence import Document, Evidence, FactCheck
from streams.core.failures import BadRecord, Refusal
from streams.core.fields import digest
from streams.core.post import Limits
from streams.evidence.claimreview import claim_reviews
from streams.evidence.pages import Page, read_page
from streams.intake.rows import Row, read_rows, validate


def _text(path: Path) -> Page:
    return Page(text="\n".join(line.rstrip() for line in path.read_text("utf-8-sig").splitlines()).strip())


def _markdown(path: Path) -> Page:
    return read_page(MarkdownIt().enable("table").render(_text(path).text))


def _html(path: Path) -> Page:
    return read_page(path.read_bytes())


_PROSE = {".txt": _text, ".md": _markdown, ".markdown": _markdown, ".html": _html, ".htm": _html}
_UNREAD = {".pdf", ".doc", ".docx", ".xls", ".xlsx", ".zip", ".gz"}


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
    if path.suffix.lower() in _UNREAD:
        return [(str(path), BadRecord("not_text", "this format is not read; save it as text, HTML or CSV"))]
    if path.suffix.lower() in _PROSE:
        return [(str(path), record) for record in _read_prose(path, limits)]
    return [(place, record) for place, row in read_rows(path, limits) for record in _from_row(row)]


def _from_row(row: Row | BadRecord) -> Iterable[Evidence | BadRecord]:
    if isinstance(row, BadRecord):
        return [row]
    is_ours = "id" in row and ("text" in row or "claim" in row)
    if not is_ours and row.keys() & {"@context", "@type", "@graph"}:
        return claim_reviews(row)
    # Whatever has a rating holds a rumour, which must never be taken for a document.
    return [validate(FactCheck, row) if row.keys() & {"claim", "rating"} else validate(Document, row)]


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
