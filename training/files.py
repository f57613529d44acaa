"""Writes that an interruption can't leave half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` once it is complete."""
    partial = path.with_name(f".{path.name}.partial")
    yield partial
    partial.replace(path)


def flush(path: Path) -> None:
    """Waits until the file is on the disk, where a power cut can't empty it."""
    with path.open("rb+") as file:
        os.fsync(file)


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")
