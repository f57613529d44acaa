"""Screens a dense array's record, which can be judged with or without a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.inference.measurement import Baseline, Measurement
from app.inference.screening import BASELINE, SIMULATION, Screened, likely_cause
from app.inference.wave.alignment import subtract_best_living
from app.inference.wave.examination import (
    COPY,
    COPY_NOISE_LEVELS,
    Examined,
    Examiner,
    lacked_issues,
)
from app.inference.wave.fit import (
    Misfit,
    Normalised,
    SignalFit,
    living_rms,
    network_inputs,
    unexplained_share,
)
from app.inference.wave.mistakes import undone_mistakes
from app.rigs import WaveRig

# No intact plate explains this share of a record that is read wrongly.
_STRANGE_SHARE = 0.85
# Noise alone, in record and baseline, leaves √2 times its own level.
_CLOSE_NOISE_LEVELS = 3.0
# A plate's own baseline explains a record about as well as the simulation does, or far better.
_MOST_OVER_SIMULATION = 1.4


class WaveScreen(Examiner[Normalised]):
    def __init__(
        self, rig: WaveRig, arrays: Mapping[str, FloatArray], limits: Mapping[str, float]
    ) -> None:
        super().__init__(rig, arrays, limits)
        self._fit = SignalFit(rig, arrays)

    def screen(self, measurement: Measurement, baselines: Sequence[Baseline]) -> Screened:
        record = self._examine("The record", measurement.values)
        if record.fitted is None:
            return record.screened()
        alone = replace(
            record.screened(),
            inputs={
                **network_inputs(record.fitted, np.zeros_like(record.fitted.signals)),
                "record": measurement.values[None],
            },
            reference=SIMULATION,
            change=float(unexplained_share(record.fitted)[0]),
        )
        return self._with_baseline(alone, record, baselines) if baselines else alone

    def _with_baseline(
        self, alone: Screened, record: Examined[Normalised], baselines: Sequence[Baseline]
    ) -> Screened:
        assert record.fitted and alone.inputs
        matching, reason = self._matching(record, baselines)
        if not matching:
            return _unmatched(alone, reason)
        fitted, signals = record.fitted, record.fitted.signals[0]
        best, residual = subtract_best_living(
            signals, record.alive, [(each.fitted.signals[0], each.alive) for _, each in matching]
        )
        baseline, earlier = matching[best]
        alive = (earlier.alive & record.alive)[None]
        residual = residual[None] * alive[..., None, None]
        noise = self._rig.noise.share_of_rms * self._band.noise_gain * abs(float(fitted.gain[0]))
        if not np.array_equal(alive, fitted.alive):
            fitted = self._fit.normalise(fitted.signals, alive)
        if self._fit.long_wave_share(residual, fitted)[0] > _MOST_OVER_SIMULATION * alone.change:
            return _unmatched(alone, "The best is less like this record than the simulation is.")
        change = float(living_rms(residual, alive)[0])
        if change < COPY_NOISE_LEVELS * noise:
            return _unmatched(alone, COPY)
        return replace(
            alone,
            inputs={**alone.inputs, **network_inputs(fitted, residual)},
            issues=[*alone.issues, *lacked_issues(record.alive, earlier.alive)],
            lost_sensors=int(np.sum(~alive)),
            baseline=baseline,
            reference=BASELINE,
            is_close_reference=change <= _CLOSE_NOISE_LEVELS * noise,
            change=change,
        )

    def _better_reading(self, record: FloatArray, fitted: Normalised) -> str | None:
        """A crack before the source can leave a record as strange as a mistake does.

        Only the mistake can be undone.
        """
        share = float(unexplained_share(fitted)[0])
        if share < _STRANGE_SHARE:
            return None

        def relative_share(signals: FloatArray) -> float:
            other = self._fit.normalise(signals[None], fitted.alive)
            return float(unexplained_share(other)[0]) / (_STRANGE_SHARE * share)

        return likely_cause(undone_mistakes(self._rig, record, self._reduce), relative_share)

    def _test(self, signals: FloatArray, alive: BoolArray) -> tuple[Normalised, Misfit]:
        fitted = self._fit.normalise(signals[None], alive[None].copy())
        return fitted, self._fit.misfit(fitted)


def _unmatched(alone: Screened, reason: str) -> Screened:
    issue = f"No baseline matches, so the model answered without one. {reason}"
    return replace(alone, issues=[*alone.issues, issue])
