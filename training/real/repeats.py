"""Reads repeated measurements of an intact specimen."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.arrays import FloatArray
from app.errors import InvalidInput
from app.inference.measurement import Quantity
from app.readers import as_baseline
from app.readers.electrode_table import in_rig_order
from app.readers.files import SUFFIXES, as_repeats, contents_of
from app.rigs import ErtRig, Rig
from training.errors import TrainingError


@dataclass(frozen=True)
class Repeats:
    values: FloatArray
    """Voltages or signals, [repeat, *measurement_shape], oldest first."""
    names: Sequence[str]
    """Where each came from."""


def whole_quantity(rig: Rig) -> Quantity:
    """What a baseline of this rig holds."""
    return "voltages" if isinstance(rig, ErtRig) else "signals"


def read_repeats(rig: Rig, paths: Sequence[Path]) -> Repeats:
    """A folder stands for the files in it, in the order of their names."""
    parts, names = [], []
    for path in _files(paths):
        with contents_of(path) as contents:
            values = as_baseline(in_rig_order(contents, rig), whole_quantity(rig)).values
            parts.append(part := as_repeats(values, rig.measurement_shape))
            if not np.nan_to_num(part).reshape(len(part), -1).any(axis=1).all():
                raise InvalidInput("Expected a measurement, got one that is all zero or missing.")
        several = [f"{path}, measurement {number + 1}" for number in range(len(part))]
        names += several if len(part) > 1 else [str(path)]
    return Repeats(np.concatenate(parts), names)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif found := [file for file in path.glob("[!.]*") if file.suffix.lower() in SUFFIXES]:
            yield from sorted(found, key=_in_counting_order)
        else:
            raise TrainingError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}")


def _in_counting_order(path: Path) -> str:
    """So that 9.npy comes before 10.npy."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), path.name)
