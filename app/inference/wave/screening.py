"""Decides whether a wave record can be judged, and with which receivers and baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from threading import Lock

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.inference.measurement import Baseline, Measurement
from app.inference.screening import (
    BASELINE,
    SIMULATION,
    Screened,
    excess,
    likely_cause,
    misfit_issue,
)
from app.inference.wave.alignment import subtract_best
from app.inference.wave.band import Band
from app.inference.wave.channels import at_unit_scale, sound_receivers
from app.inference.wave.fit import (
    Misfit,
    Normalised,
    SignalFit,
    living_rms,
    network_inputs,
    unexplained_share,
)
from app.inference.wave.mistakes import swapped, undone_mistakes
from app.rigs import WaveRig

_KEPT_BASELINES = 256
# Receivers tried in pairs as swapped, from those that fit worst.
_SUSPECTS = 4
# No intact plate explains this share of a record that is read wrongly.
_STRANGE_SHARE = 0.85
# Noise alone, in record and baseline, leaves √2 times its own level.
_CLOSE_NOISE_LEVELS = 3.0
_COPY_NOISE_LEVELS = 0.05
# A plate's own baseline explains a record about as well as the simulation does, or far better.
_MOST_OVER_SIMULATION = 1.4


@dataclass(frozen=True)
class _Examined:
    """One record, as a batch of one."""

    alive: BoolArray
    fitted: Normalised | None = None
    """None where the record can't be used, for the reason in `problem`."""
    problem: str = ""
    noise: float = 0.0
    """The rig's noise in the normalised signals."""


class WaveScreen:
    def __init__(
        self, rig: WaveRig, arrays: Mapping[str, FloatArray], limits: Mapping[str, float]
    ) -> None:
        self._rig, self._limits = rig, limits
        self._band, self._fit = Band(arrays), SignalFit(rig, arrays)
        self._stored: dict[str, _Examined] = {}
        self._storing = Lock()

    def screen(self, measurement: Measurement, baselines: Sequence[Baseline]) -> Screened:
        record = self._examine("The record", measurement.values)
        dead = np.flatnonzero(~record.alive).tolist()
        if record.fitted is None:
            return Screened(issues=[record.problem], dead_sensors=dead)
        left_out = f"{len(dead)} missing, flat, clipped or junk receivers were left out."
        alone = Screened(
            inputs={
                **network_inputs(record.fitted, np.zeros_like(record.fitted.signals)),
                "record": measurement.values[None],
            },
            issues=[left_out] if dead else [],
            dead_sensors=dead,
            lost_sensors=len(dead),
            reference=SIMULATION,
            change=float(unexplained_share(record.fitted)[0]),
        )
        return self._with_baseline(alone, record, baselines) if baselines else alone

    def baseline_issues(self, baseline: Baseline) -> list[str]:
        examined = self._examine("The baseline", baseline.values)
        return [examined.problem] if examined.fitted is None else []

    def _with_baseline(
        self, alone: Screened, record: _Examined, baselines: Sequence[Baseline]
    ) -> Screened:
        assert record.fitted and alone.inputs
        examined = [self._examine_baseline(baseline) for baseline in baselines]
        matching = [
            (baseline, earlier.fitted)
            for baseline, earlier in zip(baselines, examined, strict=True)
            if earlier.fitted
            and earlier.fitted.source == record.fitted.source
            and np.sum(~(earlier.alive & record.alive)) <= self._rig.most_lost_sensors
        ]
        if not matching:
            reason = examined[0].problem or "None shares this record's source and receivers."
            return _unmatched(alone, reason)
        signals = record.fitted.signals[0]
        # A receiver that a baseline lacks is filled from the record, and masked below.
        filled = [
            np.where((fitted.alive[0] & record.alive)[:, None, None], fitted.signals[0], signals)
            for _, fitted in matching
        ]
        times = signals.shape[-1]
        best, residual = subtract_best(
            signals.reshape(-1, times), [each.reshape(-1, times) for each in filled]
        )
        baseline, earlier = matching[best]
        alive = earlier.alive & record.alive
        residual = residual.reshape(1, *signals.shape) * alive[..., None, None]
        fitted = record.fitted
        if not np.array_equal(alive, fitted.alive):
            fitted = self._fit.normalise(fitted.signals, alive)
        if self._fit.long_wave_share(residual, fitted)[0] > _MOST_OVER_SIMULATION * alone.change:
            return _unmatched(alone, "The best is less like this record than the simulation is.")
        change = float(living_rms(residual, alive)[0])
        if change < _COPY_NOISE_LEVELS * record.noise:
            return _unmatched(alone, "The record is a copy of its baseline, down to the noise.")
        lacked = np.flatnonzero(record.alive & ~alive[0]).tolist()
        issues = [f"Receivers {lacked} were left out, as the baseline lacks them."] * bool(lacked)
        return replace(
            alone,
            inputs={**alone.inputs, **network_inputs(fitted, residual)},
            issues=[*alone.issues, *issues],
            lost_sensors=int(np.sum(~alive)),
            baseline=baseline,
            reference=BASELINE,
            is_close_reference=change <= _CLOSE_NOISE_LEVELS * record.noise,
            change=change,
        )

    def _examine_baseline(self, baseline: Baseline) -> _Examined:
        if known := self._stored.get(baseline.id or ""):
            return known
        examined = self._examine("The baseline", baseline.values)
        if baseline.id:
            with self._storing:
                if len(self._stored) >= _KEPT_BASELINES:
                    del self._stored[next(iter(self._stored))]
                self._stored[baseline.id] = examined
        return examined

    def _examine(self, subject: str, record: FloatArray) -> _Examined:
        alive = sound_receivers(record)
        if np.sum(~alive) > self._rig.most_lost_sensors:
            return _Examined(alive, problem=self._loss(subject, alive))
        record = at_unit_scale(record, alive)
        signals = self._band.reduce(record)
        examined = self._leave_out_junk(subject, signals, alive)
        if examined.fitted is not None:
            if cause := self._better_reading(record, examined.fitted):
                return _Examined(alive, problem=misfit_issue(subject, cause))
            noise = self._rig.noise.share_of_rms * self._band.noise_gain
            return replace(examined, noise=noise * abs(float(examined.fitted.gain[0])))
        if examined.problem:
            return examined
        undone = undone_mistakes(self._rig, record, self._band)
        cause = likely_cause(undone, lambda other: self._excess(other, alive)) or (
            "noise, channels in another order, another sample rate or trigger, another rig's "
            "data, or damage unlike any that the model knows"
        )
        return _Examined(alive, problem=misfit_issue(subject, cause))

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

        return likely_cause(undone_mistakes(self._rig, record, self._band), relative_share)

    def _leave_out_junk(self, subject: str, signals: FloatArray, sound: BoolArray) -> _Examined:
        """Drops the receivers that fit worst until the rest fit, or too few are left."""
        alive = sound.copy()
        while np.sum(~alive) <= self._rig.most_lost_sensors:
            fitted, misfit = self._test(signals, alive)
            if self._excess_of(misfit) <= 1:
                return _Examined(alive, fitted)
            ratios = [v[0] / self._limits.get(n, np.inf) for n, v in misfit.by_receiver.items()]
            by_receiver = np.max(ratios, axis=0)
            if np.array_equal(alive, sound) and (
                cause := self._swap(signals, alive, misfit, by_receiver)
            ):
                return _Examined(alive, problem=misfit_issue(subject, cause))
            if by_receiver.max() <= 1:
                return _Examined(alive)
            # A junk receiver spoils its neighbours' fit too, though less than its own.
            alive &= by_receiver < max(0.8 * by_receiver.max(), 1)
        return _Examined(sound)

    def _swap(
        self, signals: FloatArray, alive: BoolArray, misfit: Misfit, by_receiver: FloatArray
    ) -> str | None:
        if misfit.whole["reordering"][0] > self._limits.get("reordering", np.inf):
            pairs, margin = misfit.best_swap.tolist(), 1.0
        elif by_receiver.max() > 1:
            pairs = combinations(np.sort(np.argsort(-by_receiver)[:_SUSPECTS]), 2)
            # Only a swap that clears the misfit by a wide margin is more than chance.
            margin = max(1.0, 2 / by_receiver.max())
        else:
            return None
        swaps = (swapped(first, second, len(signals)) for first, second in pairs)
        undone = ((cause, signals[order]) for cause, order in swaps)
        return likely_cause(undone, lambda other: margin * self._excess(other, alive))

    def _test(self, signals: FloatArray, alive: BoolArray) -> tuple[Normalised, Misfit]:
        fitted = self._fit.normalise(signals[None], alive[None].copy())
        return fitted, self._fit.misfit(fitted)

    def _excess(self, signals: FloatArray, alive: BoolArray) -> float:
        return self._excess_of(self._test(signals, alive)[1])

    def _excess_of(self, misfit: Misfit) -> float:
        return excess({name: v.item() for name, v in misfit.worst().items()}, self._limits)

    def _loss(self, subject: str, alive: BoolArray) -> str:
        if not alive.any():
            return f"{subject} is silent or broken: every receiver lacks samples, is flat or clips."
        return (
            f"{subject} has {np.sum(~alive)} missing, flat or clipped receivers. "
            f"This model can do without {self._rig.most_lost_sensors}."
        )


def _unmatched(alone: Screened, reason: str) -> Screened:
    issue = f"No baseline matches, so the model answered without one. {reason}"
    return replace(alone, issues=[*alone.issues, issue])
