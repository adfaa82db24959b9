"""Settings of how workers run."""

from typing import Literal

from pydantic import Field

from streams.core.fields import Frozen


class WorkerSettings(Frozen):
    start_from: Literal["oldest", "newest"] = Field(
        "oldest", description="Where in the posts topic the screen starts, while its group has no offsets."
    )
    stuck_seconds: float | None = Field(
        None, gt=0, description="Unset: 600, or for a verifier with an endpoint, 15 of its timeouts if more."
    )
