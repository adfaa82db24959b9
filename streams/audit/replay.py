"""The label events of a time range, as JSON Lines or CSV."""

import re
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Report
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import Record, read_topic
from streams.kafka.records import read_label

LabelReader = Callable[[Record], LabelEvent | BadRecord]
StoredEvent = tuple[LabelEvent, bytes]
"""An event, with the bytes that it was read from."""

# Without the byte order mark, Excel does not take a file for UTF-8.
CSV_HEADER = (
    "\N{BYTE ORDER MARK}labeled_at,post_id,stage,label,reason,risk,threshold,model,evidence,"
    "claim,explanation,sources,matches,event_id,content_hash\r\n"
).encode()
# A spreadsheet that splits at semicolons or tabs ignores our quotes, so a cell may start after those too.
_BEFORE_A_FORMULA = re.compile(r'[;\t\r\n](?=[ "\0]*[=+\-@＝＋－＠]|(?<=^;)[\t\r\n])')
_is_plain = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9 _.:/-]*").fullmatch


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    labels: Collection[str] = ()
    model: str = ""
    """A model's version, or the start of one."""

    def wants(self, event: LabelEvent) -> bool:
        return (not self.labels or event.label in self.labels) and (event.model or "").startswith(self.model)


async def select_events(
    cluster: Cluster, selection: Selection, report: Report, read: LabelReader = read_label
) -> AsyncIterator[Iterator[StoredEvent]]:
    """In lazy batches. A record that is no event is reported, whatever the selection."""

    def wanted(records: Iterable[Record]) -> Iterator[StoredEvent]:
        for record in records:
            event = read(record)
            if isinstance(event, BadRecord):
                report(event)
            elif selection.wants(event):
                yield event, record.value

    async for records in read_topic(cluster, cluster.topics.labels, selection.since, selection.until):
        yield wanted(records)


def as_json_lines(batch: Iterable[StoredEvent]) -> bytes:
    """The stored bytes. In valid JSON a line break is only ever spacing."""
    return b"".join([stored.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n" for _, stored in batch])


def as_csv(batch: Iterable[StoredEvent]) -> bytes:
    """The `csv` module would take longer over a row than it takes to read and check the event."""
    return b"".join([_row(event).encode() for event, _ in batch])


def _row(event: LabelEvent) -> str:
    found = _findings(event) if event.verdict or event.matches else ",,,"
    risk, threshold = event.risk, event.threshold
    return (
        f"{event.labeled_at.isoformat()},{_cell(event.post_id)},{event.stage},{event.label},"
        f"{_cell(event.reason)},{'' if risk is None else risk},{'' if threshold is None else threshold},"
        f"{_cell(event.model)},{_cell(event.evidence)},{found},"
        f"{_cell(event.event_id)},{_cell(event.content_hash)}\r\n"
    )


def _findings(event: LabelEvent) -> str:
    matches = " ".join(match.url or match.id for match in event.matches)
    if not (verdict := event.verdict):
        return f",,,{_cell(matches)}"
    cited = {quote.url or quote.document_id: None for step in verdict.steps for quote in step.citations}
    return ",".join(map(_cell, [verdict.claim, verdict.explanation, " ".join(cited), matches]))


def _cell(text: str | None) -> str:
    """An apostrophe in front keeps a spreadsheet from running a cell as a formula."""
    if not text or _is_plain(text):
        return text or ""
    inert = _BEFORE_A_FORMULA.sub(r"\g<0>'", f";{text}")[1:]
    return '"' + inert.replace('"', '""') + '"'
