"""Settings of the verifier."""

from typing import Self

from pydantic import Field, JsonValue, model_validator

from streams.core.fields import Frozen
from streams.core.verdict import StrategyName
from streams.settings.evidence import SecretKey, SecretUrl


class VerifierSettings(Frozen):
    strategy: StrategyName = "torag"
    max_wait_hours: float = Field(24, gt=0, le=1e6)
    reuse_hours: float = Field(24, ge=0)
    max_calls_per_hour: int | None = Field(
        None, ge=0, description="Unset: 1000 for an endpoint, else no cap."
    )
    matched_share: float = Field(0.2, ge=0, le=1)
    captions: bool = True
    captioner: str = "HuggingFaceTB/SmolVLM-256M-Instruct"

    judge: str = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
    judge_threads: int = Field(2, gt=0)
    support_odds: float = Field(4, ge=1)
    refute_odds: float = Field(50, ge=1)

    endpoint_url: SecretUrl | None = None
    endpoint_model: str | None = None
    endpoint_key: SecretKey | None = None
    endpoint_images: bool = True
    endpoint_timeout_seconds: float = Field(120, gt=0)
    endpoint_options: dict[str, JsonValue] = Field({}, description="Added to each request; null leaves out.")

    @model_validator(mode="after")
    def _endpoint_is_whole(self) -> Self:
        if bool(self.endpoint_url) != bool(self.endpoint_model):
            raise ValueError("set both endpoint_url and endpoint_model, or neither")
        return self
