"""Carries the force from the rig's samples to a solver's steps, and the motion back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from app.arrays import FloatArray, IntArray
from app.rigs import WaveRig
from training.wave.kernel import multiply_banded
from training.wave.lanes import LANES

# A sinc in this Kaiser window is flat to 0.2% up to half the slower clock's Nyquist frequency.
_HALF_WIDTH = 4
_KAISER_BETA = 6.0
_AXES = {"x": (0,), "y": (1,), "strain": (0, 1)}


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
        values_n = self.rig.burst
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
    def _banded(self) -> tuple[IntArray, FloatArray]:
        """The matrix from [step, (x, y)] to [sample, component], as `multiply_banded` takes it."""
        components = self.rig.receivers.components
        # A disc's strain is the sum of its two axes' parts.
        axes = np.array([axis for component in components for axis in _AXES[component]])
        taps = self._to_samples.tocoo()
        rows = (2 * taps.col[:, None] + axes).ravel()
        places = np.arange(len(axes)) % len(components)
        columns = (len(components) * taps.row[:, None] + places).ravel()
        piece, lane = np.divmod(columns, LANES)
        starts = np.minimum.reduceat(rows, np.flatnonzero(np.diff(piece, prepend=-1)))
        height = (rows - starts[piece]).max() + 1
        starts = np.minimum(starts, 2 * len(self.times_s) - height)
        weights = np.zeros((len(starts), height, LANES), dtype=np.float32)
        weights[piece, rows - starts[piece], lane] = taps.data.repeat(len(axes))
        return starts, weights

    def record(self, traces_m: FloatArray, out: FloatArray) -> None:
        """Turns motion [receiver, step, (x, y)] into the rig's [receiver, sample, component].

        `out` must be contiguous float32.
        """
        starts, weights = self._banded
        rows_m = traces_m.reshape(len(out), 2 * len(self.times_s))
        multiply_banded(rows_m, starts, weights, out.reshape(len(out), -1))
