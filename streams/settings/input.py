"""Settings of how posts are read."""

from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from streams.core.fields import AnyCase, Frozen
from streams.core.post import PrivatePosts
from streams.intake.mapping import mapped_format


class InputSettings(Frozen):
    format: Annotated[Literal["native", "jetstream", "mastodon"], AnyCase] = "native"
    mapping: dict[str, str] = Field({}, description="A JMESPath expression for a post's keys, and `skip`.")
    private_posts: Annotated[PrivatePosts, AnyCase] = "unscored"

    mastodon_token: SecretStr | None = None
    firehose_silence_seconds: float = Field(40, gt=0, description="After so long, `follow` connects anew.")

    @field_validator("mapping")
    @classmethod
    def _compiles(cls, mapping: dict[str, str]) -> dict[str, str]:
        mapped_format(mapping)
        return mapping

    @model_validator(mode="after")
    def _has_one_format(self) -> Self:
        if self.mapping and self.format != "native":
            raise ValueError(f"set either mapping or format = {self.format}, not both")
        return self
