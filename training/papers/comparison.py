"""Scores networks and classical methods on the test set that the project's own models face.

Each is scored by its cells above the threshold that gives the best Dice on other cases.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.arrays import BoolArray, FloatArray, IntArray
from app.rigs import Grid, Rig
from training.batches import joined
from training.files import atomic
from training.networks.layers import Network
from training.papers.fitting import probabilities
from training.scoring.metrics import Overlap
from training.scoring.trials import Case, Trials, cases
from training.simulator import Stream

Method = Callable[[Sequence[Case]], FloatArray]
"""Gives maps from 0 to 1, [case, layer, row, column], at least as fine as the scored grid."""
Arrays = dict[str, NDArray[Any]]

_TEST_SEED = 1
_VALIDATION_SHARE = 0.2
_THRESHOLDS = np.arange(1, 100) / 100
_VALUES_AT_ONCE = 5_000_000
_TRUTH, _CRACKS = "truth", "cracks"


@dataclass(frozen=True)
class Answers:
    """Several methods' maps of the same cases, each [case, layer, row, column]."""

    maps: Mapping[str, FloatArray]
    truth: BoolArray
    cracks: IntArray
    """How many each case has."""

    def overlap(self, name: str, threshold: float) -> Overlap:
        return Overlap.of(self.maps[name] > threshold, self.truth)

    def squared_errors(self, name: str | None) -> FloatArray:
        """Each case's mean. Without a name, those of an all-zero map."""
        maps = self.maps[name].astype(np.float32) if name else np.float32(0)
        return np.asarray(np.mean((maps - self.truth) ** 2, axis=(1, 2, 3)))


@dataclass(frozen=True)
class Comparison:
    rig: Rig
    validation: Answers
    test: Answers

    @cached_property
    def best(self) -> dict[str, tuple[float, float]]:
        """Each method's best validation Dice, and the threshold that gives it."""
        return {
            name: max((self.validation.overlap(name, t).dice, float(t)) for t in _THRESHOLDS)
            for name in self.validation.maps
        }

    def row(self, name: str) -> list[object]:
        """In the order of `COLUMNS`."""
        threshold = self.best[name][1]
        overlap = self.test.overlap(name, threshold)
        errors = [f"{self.test.squared_errors(each).mean():.4f}" for each in (name, None)]
        return [name, f"{threshold:.2f}", overlap.dice, overlap.accuracy, *errors]


COLUMNS = ("Method", "Threshold", "Dice", "Accuracy", "MSE", "All-zero MSE")


def compare(
    rig: Rig, methods: Callable[[], Mapping[str, Method]], count: int, folder: Path
) -> Comparison:
    """Keeps the maps in the folder. `methods` is called only if they aren't there yet."""
    trials = Trials(count, _TEST_SEED)
    splits = {Stream.CALIBRATION: trials.share(_VALIDATION_SHARE), Stream.TEST: trials}
    paths = {stream: folder / f"{stream.name.lower()}.npz" for stream in splits}
    missing = [stream for stream, path in paths.items() if not path.exists()]
    made = methods() if missing else {}
    for stream in missing:
        chunks = _chunks(cases(rig, stream, splits[stream]), prod(rig.measurement_shape))
        save(paths[stream], joined([_answer(rig, made, chunk) for chunk in chunks]))
    return Comparison(rig, *(_read(path) for path in paths.values()))


def by_network(network: Network) -> Method:
    (name,) = network.input_names
    return lambda chunk: probabilities(network, {name: np.stack([case.values for case in chunk])})


def on_grid(maps: FloatArray, grid: Grid) -> FloatArray:
    """Each of the grid's cells takes the largest of the maps' cells whose centres lie in it."""
    for axis, count in zip((-2, -1), grid.shape, strict=True):
        firsts = np.ceil(np.arange(count) * maps.shape[axis] / count - 0.5).astype(int)
        maps = np.maximum.reduceat(maps, firsts, axis=axis)
    return maps


def save(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _chunks(each: Iterator[Case], values: int) -> Iterator[list[Case]]:
    while chunk := list(islice(each, _VALUES_AT_ONCE // values)):
        yield chunk


def _answer(rig: Rig, methods: Mapping[str, Method], chunk: Sequence[Case]) -> Arrays:
    grid = rig.scored_grid
    return {
        _TRUTH: np.stack([case.damage.cells(grid)[: rig.map_layers] for case in chunk]),
        _CRACKS: np.array([len(case.damage.cracks) for case in chunk]),
        **{name: on_grid(method(chunk), grid) for name, method in methods.items()},
    }


def _read(path: Path) -> Answers:
    with np.load(path) as file:
        arrays = dict(file)
    truth, cracks = arrays.pop(_TRUTH), arrays.pop(_CRACKS)
    return Answers(arrays, truth, cracks)
