"""Screens the records of a rig that needs a baseline, and subtracts the best one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.inference.measurement import Baseline, Measurement
from app.inference.screening import Screened
from app.inference.wave.alignment import compared_times, subtract_best_living
from app.inference.wave.examination import COPY, COPY_NOISE_LEVELS, Examiner, lacked_issues
from app.inference.wave.fit import Misfit
from app.inference.wave.path_fit import MISMATCH, Compared, PathFit, PathSignals
from app.rigs import WaveRig

_NO_BASELINE = (
    "This model needs a baseline: its sensors can't tell a crack from a sound plate's own echoes "
    "without one. Send the intact structure's record as `baseline`, or store it as a baseline."
)
_UNLIKE = (
    "Even the best differs from this record along most paths. Likely cause: another structure's "
    "baseline, channels in another order, a moved or replaced transducer, or damage unlike any "
    "that the model knows. Inspect the structure."
)


class PathScreen(Examiner[PathSignals]):
    def __init__(
        self, rig: WaveRig, arrays: Mapping[str, FloatArray], limits: Mapping[str, float]
    ) -> None:
        super().__init__(rig, arrays, limits)
        self._fit = PathFit(rig, arrays)

    def screen(self, measurement: Measurement, baselines: Sequence[Baseline]) -> Screened:
        record = self._examine("The record", measurement.values)
        screened = record.screened()
        if record.fitted is None:
            return screened
        if not baselines:
            return replace(screened, issues=[_NO_BASELINE, *screened.issues])
        matching, reason = self._matching(record, baselines)
        if not matching:
            return _unmatched(screened, reason)
        best, compared = self._compare(record.fitted, [earlier.fitted for _, earlier in matching])
        baseline, earlier = matching[best]
        change = float(compared.change[0])
        if self._fit.mismatch(compared)[0] > self._limits.get(MISMATCH, np.inf):
            return _unmatched(screened, _UNLIKE)
        if change < COPY_NOISE_LEVELS * self._fit.noise:
            return _unmatched(screened, COPY)
        return replace(
            screened,
            inputs=self._fit.network_inputs(compared),
            issues=[*screened.issues, *lacked_issues(record.alive, earlier.alive)],
            lost_sensors=int(np.sum(~(record.alive & earlier.alive))),
            baseline=baseline,
            change=change,
        )

    def _compare(
        self, record: PathSignals, baselines: Sequence[PathSignals]
    ) -> tuple[int, Compared]:
        """The index of the best baseline, and the record less that one."""
        best, residual = subtract_best_living(
            record.signals, record.living, [(each.signals, each.living) for each in baselines]
        )
        aligned = record.signals * compared_times(self._fit.times) - residual
        record = self._fit.normalise(record.signals, record.living & baselines[best].living)
        return best, self._fit.compare(record, aligned)

    def _reduce(self, record: FloatArray) -> FloatArray:
        return self._band.reduce(record[..., : self._fit.times * self._band.step, :])

    def _test(self, signals: FloatArray, alive: BoolArray) -> tuple[PathSignals, Misfit]:
        paths = self._fit.paths
        fitted = self._fit.normalise(paths.take(signals), paths.living(alive[None]))
        return fitted, self._fit.misfit(fitted)

    def _can_do_without(self, alive: BoolArray) -> bool:
        return bool(self._fit.paths.suffice(alive[None])[0])


def _unmatched(screened: Screened, reason: str) -> Screened:
    issue = f"This model needs a baseline, and none matches. {reason}"
    return replace(screened, issues=[issue, *screened.issues])
