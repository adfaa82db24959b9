"""Settings of the database."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from streams.core.fields import Frozen

_URL = re.compile(
    r"sqlite:///(?!:memory:)[^?]+"
    r"|postgres(ql)?(\+\w+)?://([^@/]*@)?(\[[\da-fA-F:.]+\]|[^@/:?\s]*)(:\d{1,5})?(/[^@?]*)?(\?.*)?"
)


def _check_url(secret: SecretStr) -> SecretStr:
    if not _URL.fullmatch(url := secret.get_secret_value().strip()):
        raise ValueError(
            "write it as postgresql://user:password@host:5432/name, with any @ or / of the password "
            "as %40 or %2F; or as sqlite:///path"
        )
    return SecretStr(url)


class DatabaseSettings(Frozen):
    database_url: Annotated[SecretStr, AfterValidator(_check_url)] | None = Field(
        None, description="By default, a SQLite file in the home."
    )
