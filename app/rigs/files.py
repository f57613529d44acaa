"""Reads rig files, and says which key is wrong."""

import tomllib
from pathlib import Path
from typing import TypeAlias

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from app.rigs.ert import ErtRig
from app.rigs.wave import WaveRig
from app.shipped import shipped_folder

Rig: TypeAlias = ErtRig | WaveRig

RIG_FILE = "rig.toml"
_METHODS: dict[str, type[Rig]] = {"ert": ErtRig, "wave": WaveRig}


class RigError(ValueError):
    """A rig file that is missing, or has a mistake."""


def find_rig(name_or_path: str) -> Path:
    """The rig file meant by a file's path, its folder's, or a bundled rig's name."""
    bundled = {path.parent.name: path for path in shipped_folder("models").glob(f"*/{RIG_FILE}")}
    for path in (Path(name_or_path), Path(name_or_path, RIG_FILE), bundled.get(name_or_path)):
        if path and path.is_file():
            return path
    names = ", ".join(sorted(bundled))
    raise RigError(f"{name_or_path} is neither a rig file nor a bundled rig ({names})")


def load_rig(path: Path) -> Rig:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise RigError(f"{path} can't be read as TOML in UTF-8: {error}") from error
    method = tables.get("method")
    if not isinstance(method, str) or method not in _METHODS:
        raise RigError(f'{path}: method: expected "ert" or "wave", got {method!r}')
    try:
        return _METHODS[method].model_validate(tables)
    except ValidationError as error:
        raise RigError("\n".join(f"{path}: {_explain(e)}" for e in error.errors())) from error


def _explain(error: ErrorDetails) -> str:
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error["loc"]).lstrip(".")
    match error["type"]:
        case "missing":
            message = "is missing"
        case "extra_forbidden":
            message = "is not a key of this table"
        case "value_error":
            message = str(error["ctx"]["error"])
        case _:
            message = f"{error['msg']}, got {error['input']!r:.60}"
    return f"{key}: {message}" if key else message
