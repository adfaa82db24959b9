"""BM25 over passages, by tantivy. A query is only ever a bag of words: no query syntax is parsed."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import tantivy
from tantivy import Occur, Query

from streams.text.words import ANALYZER, search_terms

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("text", tokenizer_name="words", index_option="freq")
    .add_unsigned_field("row", fast=True)
    .build()
)
# One thread with this much memory writes one segment, whose order is the rows' order. That settles ties.
_WRITER_BYTES = 2_000_000_000


def write_bm25_index(folder: Path, texts: Iterable[str]) -> None:
    folder.mkdir()
    index = tantivy.Index(_SCHEMA, str(folder))
    index.register_tokenizer("words", ANALYZER)
    with index.writer(_WRITER_BYTES, num_threads=1) as writer:
        for row, text in enumerate(texts):
            writer.add_document(tantivy.Document.from_dict({"text": text, "row": row}, _SCHEMA))
    # tantivy lets only its owner read this one file.
    (folder / "meta.json").chmod(folder.stat().st_mode & 0o666)


class Bm25Index:
    def __init__(self, folder: Path) -> None:
        # tantivy writes a lock file wherever it opens an index, and workers may have the home read-only.
        # Its watcher thread may write that file again as the links are cleaned up.
        with TemporaryDirectory(ignore_cleanup_errors=True) as links:
            for file in folder.resolve().glob("[!.]*"):
                Path(links, file.name).symlink_to(file)
            index = tantivy.Index.open(links)
            index.config_reader("manual")
            self._searcher = index.searcher()

    def search(self, query: str, limit: int) -> list[tuple[int, float]]:
        """The best rows, each with its share of the best one's BM25."""
        hits = self._hits(query, limit)
        rows = self._searcher.fast_field_values("row", [address for _, address in hits])
        return [(cast(int, row), score / hits[0][0]) for row, (score, _) in zip(rows, hits, strict=True)]

    def best(self, query: str) -> float:
        """The highest BM25 of any row."""
        return max((score for score, _ in self._hits(query, 1)), default=0)

    def _hits(self, query: str, limit: int) -> list[tuple[float, tantivy.DocAddress]]:
        terms = (Query.term_query(_SCHEMA, "text", term, "freq") for term in search_terms(query))
        any_term = Query.boolean_query([(Occur.Should, term) for term in terms])
        return self._searcher.search(any_term, limit, count=False).hits
