"""Finds the data folders that travel with the package."""

from pathlib import Path
from typing import Literal


def shipped_folder(name: Literal["models", "migrations"]) -> Path:
    """The folder inside `app` where a wheel put it, or at the top of a checkout."""
    package = Path(__file__).parent
    installed = package / name
    return installed if installed.is_dir() else package.parent / name
