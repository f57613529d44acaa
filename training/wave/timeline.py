"""Carries the force from the rig's samples to a solver's steps, and the motion back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from app.arrays import FloatArray
from app.rigs import WaveRig
from app.rigs.wave import Impulse, SampledWaveform, ToneBurst

# A sinc in this Kaiser window is flat to 0.2% up to half the slower clock's Nyquist frequency.
_HALF_WIDTH = 4
_KAISER_BETA = 6.0
_BLOCK_SAMPLES = 64


def waveform_n(rig: WaveRig) -> FloatArray:
    """The force at the rig's samples from t = 0. An impulse or a tone burst is of 1 N."""
    match rig.waveform:
        case Impulse():
            return np.ones(1)
        case SampledWaveform(values=values):
            return np.array(values)
        case ToneBurst(frequency_hz=frequency_hz, cycles=cycles):
            turns = np.arange(0, cycles, frequency_hz / rig.record.sample_rate_hz)
            return np.asarray(np.sin(2 * np.pi * turns) * np.sin(np.pi * turns / cycles) ** 2)


@dataclass(frozen=True)
class Timeline:
    """A solver's steps. They overhang the record at both ends, as a band-limited impulse does."""

    rig: WaveRig
    step_s: float

    @property
    def _sample_s(self) -> float:
        return 1 / self.rig.record.sample_rate_hz

    @property
    def _slower_s(self) -> float:
        return max(self.step_s, self._sample_s)

    @cached_property
    def times_s(self) -> FloatArray:
        margin_s = _HALF_WIDTH * self._slower_s
        first = -np.ceil(margin_s / self.step_s)
        last = np.ceil((self.rig.record.samples * self._sample_s + margin_s) / self.step_s)
        return np.asarray(np.arange(first, last + 1) * self.step_s)

    @cached_property
    def force_n(self) -> FloatArray:
        """Shape [step]."""
        values_n = waveform_n(self.rig)[: self.rig.record.samples]
        summed_n = self._to_samples[: len(values_n)].T @ values_n
        return np.asarray(summed_n * self._sample_s / self.step_s)

    @cached_property
    def _to_samples(self) -> sparse.csr_array:
        return self.interpolation(np.arange(self.rig.record.samples) * self._sample_s)

    def interpolation(self, times_s: FloatArray) -> sparse.csr_array:
        """Band-limited weights, [time, step], for times within the record."""
        reach_s = _HALF_WIDTH * self._slower_s
        taps = int(np.ceil(2 * _HALF_WIDTH * (self._slower_s / self.step_s)))
        steps = np.searchsorted(self.times_s, times_s - reach_s)[:, None] + np.arange(taps)
        lag = (self.times_s[steps] - times_s[:, None]) / reach_s
        window = special.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - lag**2, 0))) * (np.abs(lag) < 1)
        weights = np.sinc(lag * _HALF_WIDTH) * window / special.i0(_KAISER_BETA)
        weights *= self.step_s / self._slower_s
        return sparse.csr_array(
            (weights.ravel(), steps.ravel(), np.arange(len(times_s) + 1) * taps),
            shape=(len(times_s), len(self.times_s)),
        )

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice, FloatArray]]:
        """The banded matrix from [step, (x, y)] to [sample, component], in dense pieces."""
        picked = np.array([[a == c for c in self.rig.receivers.components] for a in "xy"])
        components, blocks = picked.shape[1], []
        for start in range(0, self.rig.record.samples, _BLOCK_SAMPLES):
            rows = self._to_samples[start : start + _BLOCK_SAMPLES]
            low, high = rows.indices.min(), rows.indices.max() + 1
            weights = np.kron(rows.toarray()[:, low:high].T, picked).astype(np.float32)
            columns = np.s_[components * start : components * (start + _BLOCK_SAMPLES)]
            blocks.append((np.s_[2 * low : 2 * high], columns, weights))
        return blocks

    def record(self, traces_m: FloatArray, out: FloatArray) -> None:
        """Turns motion [receiver, step, (x, y)] into the rig's [receiver, sample, component].

        `out` must be contiguous.
        """
        traces_m, out = traces_m.reshape(len(out), -1), out.reshape(len(out), -1)
        for steps, samples, weights in self._blocks:
            np.matmul(traces_m[:, steps], weights, out=out[:, samples])
