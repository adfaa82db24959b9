"""Logs go to standard error, and never hold a post's text."""

import logging
import sys

import stamina
import structlog


def configure_logs() -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S", utc=False),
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
