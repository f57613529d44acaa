"""What an operator can set, each as a FISSURA_* variable."""

from typing import Literal

from platformdirs import user_data_path
from pydantic import DirectoryPath, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from app.errors import StartError

ENV_PREFIX = "FISSURA_"


def _default_database_url() -> str:
    path = user_data_path("fissura", appauthor=False) / "fissura.sqlite"
    return URL.create("sqlite", database=str(path)).render_as_string()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1)
    database_url: str = Field(default_factory=_default_database_url, repr=False)
    models_dir: DirectoryPath | None = None
    provider: Literal["cpu", "cuda"] = "cpu"
    # An indented wave-plate record and its baseline, with 17 digits a number, take 45 MB.
    max_body_bytes: int = Field(default=64 * 2**20, ge=1)


def load_settings() -> Settings:
    """From the environment. A mistake raises StartError, which names the variable."""
    try:
        return Settings()
    except ValidationError as error:
        mistakes = (
            f"{ENV_PREFIX}{str(each['loc'][0]).upper()}: {each['msg']}, got {each['input']!r}"
            for each in error.errors()
        )
        raise StartError("\n".join(mistakes)) from error
