"""The public sets that matching is fitted and measured on, each in a half to fit on and a half to report on.

docs/measurements.md says where they come from.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from streams.core.fields import digest

# Ferguson and Ottawa.
FITTED_EVENTS = re.compile(r"ferguson|brown|wilson|ottawa|canad|parliament|cirillo|memorial", re.IGNORECASE)


def write_rows(path: Path, rows: Iterable[dict]) -> Path:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "ascii")
    return path


@dataclass(frozen=True)
class Half:
    data: Path
    number: int
    """0 is fitted on, and 1 is reported on."""

    def whole(self, name: str) -> list[dict]:
        return [json.loads(line) for line in (self.data / f"{name}.jsonl").read_bytes().splitlines()]

    def by_line(self, name: str) -> list[dict]:
        return self.whole(name)[self.number :: 2]

    def by_claim(self, name: str) -> list[dict]:
        """A fact-check and all its posts are in the same half."""
        return [row for row in self.whole(name) if self._has(row.get("matches", [row["id"]])[0])]

    def spanish_without_a_claim(self) -> list[dict]:
        return [p for p in self.by_line("checkworthy/posts") if p["language"] == "es" and not p["has_claim"]]

    def replies(self) -> list[dict]:
        """RumourEval's, split by event. A thread's first tweet is the rumour itself, and is left out."""
        replies = (post for post in self.whole("rumoureval/posts") if not post["is_source"])
        return [
            reply | {"matches": [digest(reply["rumour"])]}
            for reply in replies
            if bool(FITTED_EVENTS.search(reply["rumour"])) == (self.number == 0)
        ]

    def rumours(self) -> list[dict]:
        return [{"id": digest(text), "claim": text} for text in sorted({r["rumour"] for r in self.replies()})]

    def _has(self, id: str) -> bool:
        return hashlib.sha256(id.encode()).digest()[0] % 2 == self.number
