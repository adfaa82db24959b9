"""The report as one HTML file, which runs no script and loads nothing from anywhere."""

from collections import Counter
from datetime import UTC, date, timedelta
from pathlib import Path

import jinja2

from streams.audit.explain import MEANINGS, REASONS
from streams.audit.report.figures import Report
from streams.queue.items import QUEUED

_MOST_COLUMNS, _LANGUAGES = 62, 8
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def render_page(report: Report, name: str) -> str:
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    pages.filters |= {
        "number": "{:,}".format,
        "percent": "{:.1%}".format,
        "total": lambda counts: sum(counts.values()),
        "duration": _duration,
        "moment": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    }
    days, columns = _columns(report)
    languages = list(report.posts.by_language.items())
    others = sum(count for _, count in languages[_LANGUAGES:])
    return pages.get_template("report.html").render(
        dict(report),
        name=name,
        meanings=MEANINGS,
        reasons=REASONS,
        languages=dict(languages[:_LANGUAGES]) | ({"others": others} if others else {}),
        days=days,
        all_posts={day: {"all": counts.total()} for day, counts in columns.items()},
        for_review={day: {label: counts[label] for label in QUEUED} for day, counts in columns.items()},
    )


def _columns(report: Report) -> tuple[int, dict[date, Counter[str]]]:
    """How many days a column of the charts over time holds, and each column's posts by its first day."""
    if not (by_day := {date.fromisoformat(day): counts for day, counts in report.posts.by_day.items()}):
        return 1, {}
    first, span = min(by_day), (max(by_day) - min(by_day)).days + 1
    days = -(-span // _MOST_COLUMNS)
    columns = {first + timedelta(days=start): Counter[str]() for start in range(0, span, days)}
    for day, counts in by_day.items():
        columns[day - timedelta(days=(day - first).days % days)].update(counts)
    return days, columns


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    unit = next((unit for unit, length in _UNITS.items() if seconds >= 2 * length), "second")
    return f"{seconds / _UNITS[unit]:.0f} {unit}s"
