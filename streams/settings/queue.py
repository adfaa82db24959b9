"""Settings of the moderation queue and of its receivers."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from streams.core.fields import Frozen
from streams.settings.evidence import SecretUrl

RECEIVERS = ("webhook", "ozone")


def _check_webhook_secret(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip()
    if not re.fullmatch(r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}={0,2})?", key):
        raise ValueError("write it as whsec_ and at least 24 bytes in base64: `openssl rand -base64 32`")
    return SecretStr(key)


class QueueSettings(Frozen):
    queue_days: float = Field(14, gt=0, le=3650)
    platform_name: str = Field(
        "This platform", min_length=1, max_length=200, description="The publisher of decided claims."
    )
    look_back_hours: float = Field(
        24, ge=0, le=1e6, description="How far back a decided claim is looked for."
    )

    deliver: Literal["urgent", "all"] = "urgent"
    webhook_url: SecretUrl | None = None
    webhook_secret: Annotated[SecretStr, AfterValidator(_check_webhook_secret)] | None = None
    ozone_url: SecretUrl | None = None
    ozone_did: str | None = Field(None, pattern=r"^did:[a-z]+:[\w.:%-]+$")
    ozone_password: SecretStr | None = None

    @model_validator(mode="after")
    def _receivers_are_whole(self) -> Self:
        if self.webhook_url and not self.webhook_secret:
            raise ValueError("webhook_url needs webhook_secret, to sign what is sent")
        if self.ozone_url and not (self.ozone_did and self.ozone_password):
            raise ValueError("ozone_url needs ozone_did and ozone_password")
        return self

    @property
    def queue_lifetime(self) -> timedelta:
        return timedelta(days=self.queue_days)

    @property
    def receivers(self) -> list[str]:
        return [name for name in RECEIVERS if getattr(self, f"{name}_url")]
