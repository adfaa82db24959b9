"""Logs go to standard error, and never hold a post's text. What they do quote has its controls escaped."""

import logging
import sys
import traceback

import stamina
import structlog
from structlog.typing import EventDict

from streams.text.controls import escape_controls


def configure_logs() -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S", utc=False),
            structlog.processors.format_exc_info,
            _escape_values,
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(),
                pad_event_to=0,
                exception_formatter=structlog.dev.plain_traceback,
            ),
        ],
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # Both log every retry; we log the outage itself.
    stamina.instrumentation.set_on_retry_hooks(())
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    # A library's log line or warning, or the message of a bug, may quote a post too.
    if handler := logging.lastResort:
        handler.setFormatter(_EscapingFormatter())
        logging.getLogger("py.warnings").addHandler(handler)
        logging.captureWarnings(True)
    sys.excepthook = lambda _, bug, __: sys.stderr.write(
        escape_controls("".join(traceback.format_exception(bug)))
    )


def _escape_values(logger: object, level: str, entry: EventDict) -> EventDict:
    """The renderer shows other values by their `repr`, which escapes them."""
    return {
        key: escape_controls(str(value)) if key == "event" or isinstance(value, str) else value
        for key, value in entry.items()
    }


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(super().format(record))
