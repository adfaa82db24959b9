"""The files of one kind of evidence in one version of the index, and hybrid search over them.

records.jsonl   the documents or fact-checks, sorted by id
passages.npy    for each passage: its record's bytes in that file, its span of the text, and its key
vectors.npy     for each passage: its embedding
words/          a tantivy index of the passages
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streams.core.concurrency import thread_pool
from streams.core.evidence import Document, FactCheck
from streams.core.fields import digest
from streams.evidence.bm25 import Bm25Index, write_bm25_index
from streams.hub import fingerprint
from streams.int8.text_model import EMBEDDER, Vector, text_model
from streams.text.sentences import Span, spans
from streams.text.visible import search_text, visible_text

Progress = Callable[[Iterable[Vector], int], Iterable[Vector]]

_PASSAGE = np.dtype([("offset", "<i8"), ("length", "<i8"), ("start", "<i8"), ("end", "<i8"), ("key", "S32")])
_PASSAGE_CHARACTERS = 800
_TITLE_CHARACTERS = 300
_CANDIDATES = 100
_WORD_WEIGHT = 0.3


@dataclass(frozen=True)
class Hit[Kind: (Document, FactCheck)]:
    record: Kind
    span: Span
    score: float


class Corpus[Kind: (Document, FactCheck)]:
    def __init__(self, folder: Path, kind: type[Kind]) -> None:
        self._kind: type[Kind] = kind
        self._records = folder / "records.jsonl"
        self._passages = np.load(folder / "passages.npy", mmap_mode="r")
        self._vectors = np.asarray(np.load(folder / "vectors.npy", mmap_mode="r"))
        self.words = Bm25Index(folder / "words")

    def __len__(self) -> int:
        return len(self._passages)

    def records(self) -> Iterator[Kind]:
        with self._records.open("rb") as lines:
            yield from map(self._kind.model_validate_json, lines)

    def search(self, query: str, vector: Vector, limit: int) -> list[Hit[Kind]]:
        """The best passages. Ties go to the lower id."""
        # Unlike BLAS, einsum sums each row in one order, whatever its place and the number of cores.
        scores = np.einsum("ij,j->i", self._vectors, vector)
        for row, share in self.words.search(query, max(limit, _CANDIDATES)):
            scores[row] += _WORD_WEIGHT * share
        return [Hit(*self._read(row), float(scores[row])) for row in best_rows(scores, limit)]

    def _read(self, row: int) -> tuple[Kind, Span]:
        offset, length, start, end, _ = self._passages[row].item()
        with self._records.open("rb") as file:
            file.seek(offset)
            return self._kind.model_validate_json(file.read(length)), (start, end)


def stored_vectors(folder: Path) -> Iterator[tuple[bytes, Vector]]:
    """Each passage's key and embedding."""
    passages, vectors = (np.load(folder / name, mmap_mode="r") for name in ("passages.npy", "vectors.npy"))
    return zip(passages["key"].tolist(), np.asarray(vectors), strict=True)


def best_rows(scores: Vector, limit: int) -> NDArray[np.intp]:
    cut = max(0, len(scores) - limit)
    rows = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    return rows[np.argsort(-scores[rows], kind="stable")][:limit]


def passage_text(record: Document | FactCheck, span: Span) -> str:
    """Many passages mean nothing without their title."""
    if isinstance(record, FactCheck):
        return review_text(record)
    return f"{record.title[:_TITLE_CHARACTERS]} {record.text[slice(*span)]}".strip()


def review_text(check: FactCheck) -> str:
    return search_text(visible_text(f"{check.title[:_TITLE_CHARACTERS]} {check.claim[:_PASSAGE_CHARACTERS]}"))


def _spans(record: Document | FactCheck) -> Iterable[Span]:
    if isinstance(record, Document):
        return (s for s in spans(record.text, _PASSAGE_CHARACTERS) if record.text[slice(*s)].strip())
    return [(0, _PASSAGE_CHARACTERS)]


def write_corpus[Kind: (Document, FactCheck)](
    folder: Path, records: Sequence[Kind], embedder: str, known: dict[bytes, Vector], progress: Progress
) -> None:
    """Embeds only the passages that are not `known`.

    The rest is cheap, and is written afresh so that scores follow from the content, and not its history.
    """
    folder.mkdir()
    passages: list[tuple[int, int, int, int, bytes]] = []
    texts = []
    with (folder / "records.jsonl").open("wb") as file:
        for record in records:
            offset = file.tell()
            length = file.write(f"{record.model_dump_json(exclude_defaults=True)}\n".encode())
            for start, end in _spans(record):
                texts.append(passage_text(record, (start, end)))
                key = digest(fingerprint(embedder), texts[-1]).encode()
                passages.append((offset, length, start, end, key))
    keys = [passage[-1] for passage in passages]
    new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    vectors = known | dict(zip(new, _embed(list(new.values()), embedder, progress), strict=True))
    np.save(folder / "passages.npy", np.array(passages, _PASSAGE))
    np.save(folder / "vectors.npy", np.array([vectors[key] for key in keys], np.float32))
    write_bm25_index(folder / "words", texts)


def _embed(texts: Sequence[str], embedder: str, progress: Progress) -> list[Vector]:
    if not texts:
        return []
    return list(progress(thread_pool().map(text_model(EMBEDDER, embedder), texts), len(texts)))
