"""What every format's reader returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

NumberArray: TypeAlias = NDArray[np.number[Any]]

MAX_AXES = 8
"""Twice as many as any measurement has."""


@dataclass(frozen=True)
class Contents:
    """Arrays of real numbers as the file holds them, with NaN for a missing one."""

    arrays: Mapping[str, NumberArray] = field(default_factory=dict)
    unnamed: NumberArray | None = None
    """The array of a format that has no names."""
    fields: Mapping[str, object] = field(default_factory=dict)
    """Whatever else the file names, such as a request's parameters."""
    headings: Sequence[Sequence[str]] = ()
    """The rows of text above a table, each with a cell for every column of `unnamed`."""


def element_name(name: str, index: Iterable[int]) -> str:
    """Such as signals[3][17][0]."""
    return name + "".join(f"[{position}]" for position in index)
