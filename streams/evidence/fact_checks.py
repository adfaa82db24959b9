"""The fact-checks of one version of the index, and the search that proposes them for a post.

Beside the files of a corpus, it has:

codes.npy         the vectors as int8, which are four times as quick to scan
publishers.json   for each host, the rows of its fact-checks that came from an open source
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from streams.core.evidence import FactCheck
from streams.evidence.corpus import Corpus, Progress, best_rows, write_corpus
from streams.evidence.publishers import host_of, is_on
from streams.int8.text_model import EMBEDDER, TextModel, Vector, text_model

SENTENCE_ENCODER = "ibm-granite/granite-embedding-107m-multilingual"
CODE_SCALE = 254

_WORD_WEIGHT = 0.1
_WORD_HITS = 20


class Nearest(NamedTuple):
    fact_check: FactCheck
    trusted: bool
    cosine: float


def sentence_encoder() -> TextModel:
    return text_model(EMBEDDER, SENTENCE_ENCODER)


class FactCheckIndex(Corpus[FactCheck]):
    def __init__(self, folder: Path, trusted_publishers: Sequence[str]) -> None:
        super().__init__(folder, FactCheck)
        self._codes = np.load(folder / "codes.npy", mmap_mode="r")
        self._untrusted = np.zeros(len(self), bool)
        for host, rows in json.loads((folder / "publishers.json").read_bytes()).items():
            self._untrusted[rows] = not is_on(host, trusted_publishers)
        groups = np.flatnonzero(~self._untrusted), np.flatnonzero(self._untrusted)
        self._groups = [rows for rows in groups if len(rows)]

    def nearest(self, texts: Sequence[str], vectors: Sequence[Vector], limit: int) -> Iterator[list[Nearest]]:
        """For each text, by meaning and by words: the best trusted fact-checks, and the best others."""
        products = np.asarray(simsimd.cdist(self._codes, as_codes(vectors), "dot", out_dtype="float32"))
        for text, vector, scores in zip(texts, vectors, products.T / np.float32(CODE_SCALE**2), strict=True):
            for row, share in self.words.search(text, _WORD_HITS):
                scores[row] += _WORD_WEIGHT * share
            yield [
                Nearest(
                    self._read(row)[0], not self._untrusted[row], float((self._vectors[row] * vector).sum())
                )
                for rows in self._groups
                for row in rows[best_rows(scores[rows], limit)]
            ]


def write_fact_checks(
    folder: Path, checks: Sequence[FactCheck], known: dict[bytes, Vector], progress: Progress
) -> None:
    write_corpus(folder, checks, SENTENCE_ENCODER, known, progress)
    np.save(folder / "codes.npy", as_codes(np.load(folder / "vectors.npy")))
    rows = defaultdict[str, list[int]](list)
    for row, check in enumerate(checks):
        if check.from_open_source:
            rows[host_of(check.url) or ""].append(row)
    (folder / "publishers.json").write_text(json.dumps(rows), "ascii")


def as_codes(vectors: Sequence[Vector]) -> NDArray[np.int8]:
    codes: NDArray[np.int8] = (np.asarray(vectors) * CODE_SCALE).round().clip(-127, 127).astype(np.int8)
    return codes
