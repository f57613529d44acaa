"""Classical delay-and-sum for a few transducers: each cell sums the paths' echoes at its own times.

It starts from the network's own inputs, so the discs' ringing is undone for both.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse
from scipy.signal import resample

from app.arrays import FloatArray
from app.rigs import WaveRig
from training.wave.band import band_of, pulse_ticks, quadrature, ticks_of
from training.wave.travel import path_ways_m

_OVERSAMPLING = 4


@dataclass(frozen=True)
class Focus:
    """The choices that the method leaves."""

    is_coherent: bool
    """Whether signals are summed, or their envelopes."""
    lag_pulses: float
    """How far into an echo it is read."""
    gain_floor: float
    """Each path's gain falls once this share of its energy has arrived."""

    @classmethod
    def choices(cls) -> Iterator["Focus"]:
        lags, floors = np.arange(0, 0.65, 0.1).round(1).tolist(), (0.001, 0.01, 0.1, 100.0)
        return (cls(*each) for each in product((False, True), lags, floors))


def echo_peaks_m(rig: WaveRig, residuals: FloatArray, focus: Focus) -> FloatArray:
    """Each image's brightest point, [case, (x, y)], of residuals [case, path, component, time]."""
    grid, band, times = rig.grid, band_of(rig), residuals.shape[-1]
    echoes = residuals + 1j * (residuals @ quadrature(times))
    energy = np.square(np.abs(echoes)).sum(axis=2, keepdims=True).cumsum(axis=-1)
    echoes *= np.sqrt(
        (1 + focus.gain_floor) / (energy + focus.gain_floor * energy[..., -1:] + 1e-20)
    )
    echoes = resample(echoes, _OVERSAMPLING * times, axis=-1)
    echoes = echoes if focus.is_coherent else np.abs(echoes)

    cells_m = np.stack(np.meshgrid(grid.x_m, grid.y_m), axis=2)[grid.inside]
    ticks = ticks_of(rig, band, path_ways_m(rig, cells_m) / rig.material.p_speed_m_s)
    ticks = np.rint(_OVERSAMPLING * (ticks + focus.lag_pulses * pulse_ticks(rig, band))).astype(int)
    cell, path = np.nonzero(ticks < echoes.shape[-1])
    columns = path * echoes.shape[-1] + ticks[cell, path]
    shape = len(cells_m), echoes.shape[1] * echoes.shape[-1]
    summing = sparse.csr_array((np.ones(len(cell), np.float32), (cell, columns)), shape=shape)
    sums = summing @ echoes.transpose(1, 3, 0, 2).reshape(shape[1], -1)
    images = np.abs(sums).reshape(len(cells_m), len(echoes), -1).sum(axis=2)
    return np.asarray(cells_m[images.argmax(axis=0)])
