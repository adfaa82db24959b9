"""Every setting, read from `FACTSTREAM_*` variables and then from a TOML file."""

import difflib
import os
import tomllib
from pathlib import Path

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from streams.core.failures import Refusal, describe
from streams.core.post import Limits
from streams.settings.connection import ConnectionSettings
from streams.settings.database import DatabaseSettings
from streams.settings.evidence import EvidenceSettings
from streams.settings.input import InputSettings
from streams.settings.mmidr import MmidrSettings
from streams.settings.queue import QueueSettings
from streams.settings.stream import StreamSettings
from streams.settings.trends import TrendSettings
from streams.settings.verifier import VerifierSettings

PREFIX = "FACTSTREAM_"


class Settings(
    BaseSettings,
    StreamSettings,
    ConnectionSettings,
    DatabaseSettings,
    InputSettings,
    EvidenceSettings,
    VerifierSettings,
    MmidrSettings,
    QueueSettings,
    TrendSettings,
    Limits,
):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("factstream"))
    config: Path | None = Field(
        None, description="The TOML file. By default, ./factstream.toml if it exists."
    )

    @field_validator("home")
    @classmethod
    def _is_a_folder(cls, home: Path) -> Path:
        home = home.expanduser().absolute()
        if any(path.is_file() for path in (home, *home.parents)):
            raise ValueError(f"{home} cannot be a folder: a file is in the way")
        return home

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings() -> Settings:
    named = os.environ.get(f"{PREFIX}CONFIG")
    path = Path(named or "factstream.toml").expanduser()
    try:
        written = tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot read the settings in {path}: {error}") from None
    for name in written:
        _check_spelling(name, f"{name} in {path}")
    for variable in os.environ:
        if variable.startswith(PREFIX):
            _check_spelling(variable.removeprefix(PREFIX), variable)
    try:
        return Settings(**{name.lower(): value for name, value in written.items()})
    except ValidationError as error:
        raise Refusal(f"wrong setting: {describe(error)}") from None
    except SettingsError as error:
        raise Refusal(f'wrong setting: {error}; write it as JSON, like ["a", "b"] or {{"a": "b"}}') from None


def _check_spelling(name: str, where: str) -> None:
    if name.lower() not in Settings.model_fields:
        nearest = difflib.get_close_matches(name.lower(), Settings.model_fields, n=1)
        raise Refusal(f"{where} is not a setting" + (f"; did you mean {nearest[0]}?" if nearest else ""))
