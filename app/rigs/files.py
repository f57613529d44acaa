"""Reads rig files, and says which key is wrong."""

import re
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
_MOST_MISTAKES = 20
_TYPE_NAME = re.compile(r"(tuple|function-\w+|literal)\[|(constrained-)?(str|float|int)$")
_NAMES_A_KEY = re.compile(r"\w+(\[\d+\])?: ")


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
        raise RigError("\n".join(f"{path}: {line}" for line in _explained(error))) from error


def _explained(error: ValidationError) -> list[str]:
    """One line a mistake, without those that only follow from another."""
    mistakes = {_key(details): details for details in reversed(error.errors())}
    deepest = [
        details
        for key, details in reversed(mistakes.items())
        if not any(other.startswith((f"{key}[", f"{key}.")) for other in mistakes)
    ]
    return [_explain(details) for details in deepest[:_MOST_MISTAKES]]


def _key(error: ErrorDetails) -> str:
    # Where a key takes one of several types, pydantic adds the type's name to the path.
    path = [part for part in error["loc"] if not _TYPE_NAME.match(str(part))]
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")


def _explain(error: ErrorDetails) -> str:
    key = _key(error)
    match error["type"]:
        case "missing":
            message = "is missing"
        case "extra_forbidden":
            message = "is not a key of this table"
        case "value_error":
            message = str(error["ctx"]["error"])
        case _:
            message = f"{error['msg']}, got {error['input']!r:.60}"
    if key and _NAMES_A_KEY.match(message):
        return f"{key}.{message}"
    return f"{key}: {message}" if key else message
