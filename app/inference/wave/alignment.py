"""Subtracts a baseline, after fitting what temperature and triggering do to it.

    record(t) ≈ gain × baseline((1 + stretch) t + delay)

Signals are [channel, time], with nothing above about 80% of their Nyquist frequency.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray

MOST_STRETCH = 0.04
MOST_DELAY_SHARE = 0.04
"""Of the record's length."""
# A Gaussian-windowed sinc of this half width errs by under 1% up to 80% of Nyquist.
_HALF_WIDTH = 10
_WINDOW_SIGMA = 4.2
# On the coarse grid a correlation may fall this far short, so all that come so near are refined.
_CONTENDER_SHARE = 0.85
_MOST_SLIPS = 4


def subtract_best(
    record: FloatArray, baselines: Sequence[FloatArray], cycle: float = 0
) -> tuple[int, FloatArray]:
    """The index of the baseline that matches best, and the record less that baseline.

    `cycle` is a burst's period in samples.
    """
    starts = [_coarse_warp(record, baseline) for baseline in baselines]
    least = _CONTENDER_SHARE * max(correlation for correlation, _ in starts)
    residuals = {
        index: _subtract_in_step(record, baselines[index], warp, cycle)
        for index, (correlation, warp) in enumerate(starts)
        if correlation >= least
    }
    best = min(residuals, key=lambda i: float(np.linalg.norm(residuals[i])))
    return best, residuals[best]


def subtract_best_living(
    record: FloatArray,
    living: BoolArray,
    baselines: Sequence[tuple[FloatArray, BoolArray]],
    cycle: float = 0,
) -> tuple[int, FloatArray]:
    """`subtract_best` of [..., component, time], where each comes with its living channels [...].

    A channel that a baseline lacks is filled from the record, and is for the caller to mask.
    """
    times = record.shape[-1]
    filled = [
        np.where((living & also)[..., None, None], baseline, record).reshape(-1, times)
        for baseline, also in baselines
    ]
    best, residual = subtract_best(record.reshape(-1, times), filled, cycle)
    return best, residual.reshape(record.shape)


def subtract_aligned(record: FloatArray, baseline: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The residual of a first-order fit, and its (gain, gain × delay, gain × stretch).

    Works on [..., channel, time]. The residual is zero over the record's end, where a stretched
    baseline may have run out.
    """
    terms = warp_terms(baseline)
    target = (record * compared_times(record.shape[-1])).reshape(*record.shape[:-2], 1, -1)
    gram = np.vecdot(terms[..., None, :], terms[..., None, :, :]).astype(np.float64)
    weights = (np.linalg.pinv(gram) @ np.vecdot(terms, target)[..., None]).astype(np.float32)
    residual = target - weights.swapaxes(-1, -2) @ terms
    return residual.reshape(record.shape), weights[..., 0]


def compared_times(length: int) -> BoolArray:
    """All but the record's end."""
    return np.arange(length) < length * (1 - MOST_STRETCH) - _HALF_WIDTH / 2


def warp_terms(baseline: FloatArray) -> FloatArray:
    """What gain, delay and stretch each add: [..., channel, time] to [..., 3, (channel, time)]."""
    length = baseline.shape[-1]
    slope = (baseline.reshape(-1, length) @ _derivative(length)).reshape(baseline.shape)
    time = np.arange(length, dtype=np.float32)
    terms = np.stack([baseline, slope, slope * time], axis=-3) * compared_times(length)
    return np.asarray(terms.reshape(*terms.shape[:-2], -1))


def interpolation(times: FloatArray, length: int) -> FloatArray:
    """The matrix [sample, time] that reads a signal of `length` samples at fractional times."""
    samples = np.floor(times).astype(int) + np.arange(1 - _HALF_WIDTH, _HALF_WIDTH + 1)[:, None]
    offset = times - samples
    matrix = np.zeros((length + 2, len(times)), np.float32)
    weights = np.sinc(offset) * np.exp(-0.5 * (offset / _WINDOW_SIGMA) ** 2)
    matrix[samples.clip(-1, length) + 1, np.arange(len(times))] = weights
    return matrix[1:-1]


@lru_cache(maxsize=8)
def _derivative(length: int) -> FloatArray:
    time, step = np.arange(length, dtype=float), 0.01
    return (interpolation(time + step, length) - interpolation(time - step, length)) / (2 * step)


@lru_cache(maxsize=8)
def _warp_grid(length: int) -> tuple[FloatArray, IntArray]:
    """(delay, stretch) pairs half a sample apart, and the sample nearest each warped time."""
    most_delay, most_drift = (np.ceil(s * length) for s in (MOST_DELAY_SHARE, MOST_STRETCH))
    delay, drift = np.meshgrid(*(np.arange(-m, m + 0.1, 0.5) for m in (most_delay, most_drift)))
    warps = np.column_stack([delay.ravel(), drift.ravel() / length])
    time = np.arange(length)
    nearest = np.rint(warps[:, :1] + (1 + warps[:, 1:]) * time).clip(0, length - 1)
    return warps, nearest.astype(np.int32) + time * length


def _coarse_warp(record: FloatArray, baseline: FloatArray) -> tuple[float, FloatArray]:
    """The best correlation on a grid of warps, and its (delay, stretch)."""
    warps, cells = _warp_grid(record.shape[-1])
    correlation = np.abs(np.take(record.T @ baseline, cells).sum(axis=1))
    best = correlation.argmax()
    return float(correlation[best] / np.linalg.norm(baseline)), warps[best]


def _subtract_in_step(
    record: FloatArray, baseline: FloatArray, warp: FloatArray, cycle: float
) -> FloatArray:
    """A burst fits nearly as well half a cycle off, so such slips are tried while they help."""
    best = subtract_refined(record, baseline, warp)
    for slip in (-cycle / 2, cycle / 2) if cycle else ():
        for count in range(1, _MOST_SLIPS + 1):
            residual = subtract_refined(record, baseline, np.add(warp, (count * slip, 0)))
            if np.linalg.norm(residual) >= np.linalg.norm(best):
                break
            best = residual
    return best


def subtract_refined(record: FloatArray, baseline: FloatArray, warp: FloatArray) -> FloatArray:
    """Gauss-Newton from a (delay, stretch) that is within about a sample."""
    length = record.shape[-1]
    for _ in range(6):
        times = warp[0] + (1 + warp[1]) * np.arange(length)
        residual, (gain, *steps) = subtract_aligned(record, baseline @ interpolation(times, length))
        step = np.divide(steps, gain or np.inf).clip((-1, -1 / length), (1, 1 / length))
        warp = warp + step
        # What the first-order fit leaves of a shift of 0.03 samples is below −55 dB.
        if abs(step[0]) + abs(step[1]) * length < 0.03:
            break
    return residual
