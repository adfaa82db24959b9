"""Settings of the trends worker."""

from pydantic import Field

from streams.core.fields import Frozen


class TrendSettings(Frozen):
    trends_per_day: int = Field(
        30, ge=0, description="The most that are raised in 24 hours. 0 turns trends off."
    )
    trend_window_hours: float = Field(6, gt=0, le=168)
    trend_authors: int | None = Field(
        None, ge=2, le=1000, description="The threshold. Unset, it grows with the traffic."
    )
