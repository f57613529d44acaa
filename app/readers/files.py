"""Measurements in files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from app.arrays import FloatArray
from app.errors import InvalidInput, Refusal, Unreadable, UnsupportedFormat
from app.readers.contents import Contents
from app.readers.json_object import read_json
from app.readers.npy import read_npy
from app.readers.number_table import read_number_table

_READERS = {
    ".npy": read_npy,
    ".json": read_json,
    ".csv": read_number_table,
    ".tsv": read_number_table,
    ".txt": read_number_table,
}
SUFFIXES = tuple(_READERS)


@contextmanager
def contents_of(path: Path) -> Iterator[Contents]:
    """Reads a file by its suffix. Any refusal, also of what it turns out to hold, names it."""
    try:
        yield _read(path)
    except Refusal as error:
        raise type(error)(f"{path}: {error}") from error


def _read(path: Path) -> Contents:
    if path.suffix.lower() not in _READERS:
        raise UnsupportedFormat(f"Expected a file that ends in {', '.join(SUFFIXES)}.")
    try:
        body = path.read_bytes()
    except OSError as error:
        raise Unreadable(f"{error.strerror}.") from error
    if not body:
        raise Unreadable("Expected a measurement, got an empty file.")
    return _READERS[path.suffix.lower()](body)


def as_repeats(values: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """One measurement of this shape, or several along a first axis, as [repeat, *shape]."""
    if shape not in (values.shape, values.shape[1:]):
        raise InvalidInput(
            f"Expected the rig's shape {list(shape)}, or several of those along a first axis, "
            f"got {list(values.shape)}."
        )
    return values.reshape(-1, *shape)
