"""NumPy's .npy format. The array is a view of the body, so a false header allocates nothing."""

import io
import math
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy

from app.errors import InvalidInput, Unreadable
from app.readers.contents import MAX_AXES, Contents

_HEADER_READERS = {
    (1, 0): npy.read_array_header_1_0,
    (2, 0): npy.read_array_header_2_0,
    (3, 0): npy.read_array_header_2_0,  # It differs only in how a record's field names are coded.
}
_KINDS = {"b": "booleans", "c": "complex numbers", "O": "Python objects", "S": "text", "U": "text"}


def read_npy(body: bytes) -> Contents:
    stream = io.BytesIO(body)
    shape, fortran_order, dtype = _read_header(stream)
    if dtype.kind not in "fiu":
        kind = _KINDS.get(dtype.kind, "values")
        raise InvalidInput(f"Expected floats or integers, got {kind} of dtype {dtype!s:.80}.")
    if not 1 <= len(shape) <= MAX_AXES or min(shape) < 1:
        raise InvalidInput(f"Expected an array of readings, got the shape {list(shape)!s:.80}.")
    expected, got = math.prod(shape) * dtype.itemsize, len(body) - stream.tell()
    if got != expected:
        cause = "is cut off" if got < expected else "goes on after its array"
        raise Unreadable(
            f"The .npy data {cause}: expected {expected} bytes for {dtype.name} "
            f"of shape {list(shape)}, got {got}."
        )
    values = np.frombuffer(body, dtype, offset=stream.tell())
    return Contents(unnamed=values.reshape(shape, order="F" if fortran_order else "C"))


def _read_header(stream: io.BytesIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        version = npy.read_magic(stream)
        if version not in _HEADER_READERS:
            raise ValueError(f"unknown format version {version}")
        shape, fortran_order, dtype = _HEADER_READERS[version](stream)
    # NumPy parses the header as a Python literal, and lets the parser's own errors through.
    except (ValueError, SyntaxError, TokenError, TypeError, IndexError, RecursionError) as error:
        raise Unreadable(
            "Expected a .npy header, as numpy.save writes it, got one that is cut off or "
            f"damaged: {error!s:.120}"
        ) from error
    if any(abs(size) > np.iinfo(np.intp).max for size in shape):
        raise Unreadable("Expected a .npy header, got one with an impossibly long axis.")
    return tuple(map(int, shape)), fortran_order, dtype
