"""How long a service has asked us to stay away."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime


def retry_at(header: str) -> float:
    """The time that a `Retry-After` header names, in seconds or as a date. Otherwise, the past."""
    with suppress(ValueError):
        return time.time() + float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp()
    return 0
