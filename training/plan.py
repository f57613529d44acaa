"""Shares a build's time between simulating, fitting and scoring."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from app.inference.wave.paths import needs_baseline
from app.rigs import ErtRig, Rig
from training.clock import Clock
from training.dataset import specimen_path, stored_samples
from training.errors import TrainingError

USUAL_MINUTES = 30.0
QUICK_MINUTES = 3.0
MOST_CASES = 2000
_PASSES_A_SAMPLE = 7
_MOST_EPOCHS = 16
# Fewer can't set screening's limits, or may lack one of a wave rig's sources.
_LEAST_SAMPLES = 512
_MOST_SIMULATING_SHARE = 0.5
_USUAL_DATA_BYTES = 3e9
# Loading a data set holds it twice for a moment, and the workers and the network need room too.
_MEMORY_SHARE = 0.25
_DISK_SHARE = 0.5
# For the steps that can't stop half-way: each measure's first cases, the export and the report.
_MARGIN_S, _MARGIN_SHARE = 35.0, 0.04
_LEAST_SCORING_S = 45.0
# With so few ERT readings, a case takes a few milliseconds.
_FEW_READINGS = 1000
_CHEAP_CASES, _COSTLY_CASES = 120, 10
# A detection curve needs 60 cases, and each ninth of the specimen has its own.
_CASES_FOR_A_BOUND, _CASES_FOR_EVERY_REGION = 120, 720


class Effort(BaseModel, frozen=True):
    """What the user asked for. A number that is given is met, however long that takes."""

    minutes: float = USUAL_MINUTES
    quick: bool = False
    count: int | None = None
    """Samples to simulate."""
    epochs: int | None = None

    @property
    def allowed_s(self) -> float:
        return (1 - _MARGIN_SHARE) * 60 * self.minutes - _MARGIN_S


class Plan(BaseModel, frozen=True):
    """What a build has settled so far, which it keeps to after an interruption."""

    model: str
    """A digest of all that was asked of the network."""
    count: int | None = None
    passes: int | None = None
    """How many samples the finished network was shown."""


@dataclass(frozen=True)
class Needs:
    """What a rig's model needs, for the effort asked."""

    effort: Effort
    samples: int
    passes: int
    """Past so many samples and passes over them, a model gains little."""
    pass_s: float
    """What a pass takes on two usual cores. It only balances the data set against the fit."""
    scoring_s: float

    @classmethod
    def of(cls, rig: Rig, effort: Effort) -> "Needs":
        if isinstance(rig, ErtRig):
            size = min(max(1, len(rig.sensors_m) / 16), 2.5)
            samples, passes, pass_s, scoring_share = 150_000 * size, 1.2e6 * size, 0.5e-3, 0.17
        elif needs_baseline(rig):
            samples, passes, pass_s, scoring_share = 12_000, 150_000, 3e-3, 0.35
        else:
            samples, passes, pass_s, scoring_share = 100_000, 1e6, 2e-3, 0.25
        more = max(1, effort.minutes / USUAL_MINUTES)
        # A longer build needs no more cases, so its scoring grows more slowly than the rest.
        scoring_s = max(scoring_share * effort.allowed_s / math.sqrt(more), _LEAST_SCORING_S)
        return cls(effort, round(samples * more), round(passes * more), pass_s, scoring_s)

    def epochs(self, count: int) -> int:
        """The most that are worth running. The clock may end the fit sooner."""
        return self.effort.epochs or min(math.ceil(self.passes / count), _MOST_EPOCHS)


class Sizer:
    """Watches the simulation's speed and files, and says how many samples to aim for."""

    def __init__(self, needs: Needs, clock: Clock, folder: Path) -> None:
        """`clock` ends when the fit must."""
        self._needs, self._clock, self._folder = needs, clock, folder
        self._first: tuple[int, float] | None = None
        self._most = 0

    def __call__(self, done: int) -> int:
        clock = self._clock
        clock.save()
        if self._first is None:  # The first specimen also waited for its worker to start.
            self._first, self._most = (
                (done, clock.spent_s),
                _samples_with_room(self._folder, self._needs),
            )
            return self._most
        sample_s = (clock.spent_s - self._first[1]) / (done - self._first[0])
        fit_s = (self._needs.effort.epochs or _PASSES_A_SAMPLE) * self._needs.pass_s
        balanced = (clock.left_s - done * fit_s) / (sample_s + fit_s)
        in_time = (_MOST_SIMULATING_SHARE * clock.allowed_s - clock.spent_s) / max(sample_s, 1e-9)
        return min(self._most, max(_LEAST_SAMPLES, done + round(min(balanced, in_time))))


def _samples_with_room(folder: Path, needs: Needs) -> int:
    from distributed.system import MEMORY_LIMIT  # Unlike the machine's own, it knows of containers.

    stored_bytes = sum(path.stat().st_size for path in folder.glob("*.npz"))
    room_bytes = min(
        _USUAL_DATA_BYTES * max(1, needs.effort.minutes / USUAL_MINUTES),
        _MEMORY_SHARE * MEMORY_LIMIT,
        _DISK_SHARE * (shutil.disk_usage(folder).free + stored_bytes),
    )
    first = specimen_path(folder, 0)
    count = int(room_bytes * stored_samples(first) / first.stat().st_size)
    if count < _LEAST_SAMPLES:
        raise TrainingError(
            f"{folder}: the disk or the memory has room for only {count} samples. "
            "Free some, or choose another disk with --work"
        )
    return count


def least_cases(rig: Rig, *, vouches: bool = False) -> int:
    """What a measure gets however late it is. `vouches` if the verdict `intact` rests on it."""
    if isinstance(rig, ErtRig) and rig.measurement_shape[0] <= _FEW_READINGS:
        return _CASES_FOR_EVERY_REGION if vouches else _CHEAP_CASES
    return _CASES_FOR_A_BOUND if vouches else _COSTLY_CASES
