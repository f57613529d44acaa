"""Arrays as compact bytes, without loss.

A packed array is one line of JSON, [dtype, shape], and then one Zstandard frame of its bytes
sorted into planes: every value's first byte, then every second byte, and so on. Signs and
exponents compress well once they lie together, and so do the unused bits of an ADC's samples.
"""

from typing import Any

import numpy as np
import orjson
import zstandard
from numpy.typing import NDArray


def pack(values: NDArray[Any]) -> bytes:
    planes = np.ascontiguousarray(values).view(np.uint8).reshape(-1, values.itemsize).T
    frame = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(planes.copy().data)
    return orjson.dumps([values.dtype.str, values.shape]) + b"\n" + frame


def unpack(packed: bytes) -> NDArray[Any]:
    """The array, read-only so that it can be cached."""
    header, _, frame = packed.partition(b"\n")
    dtype, shape = orjson.loads(header)
    planes = np.frombuffer(zstandard.decompress(frame), np.uint8)
    interleaved = np.stack(list(planes.reshape(np.dtype(dtype).itemsize, -1)), axis=1)
    values: NDArray[Any] = interleaved.view(dtype)
    values.flags.writeable = False
    return values.reshape(shape)
