"""Lays simulated damage on the noise and drift of a real instrument."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import correlation_lags, fftconvolve

from app.arrays import FloatArray
from app.inference.wave.alignment import compared_times, subtract_refined
from app.rigs import ErtRig, Rig, WaveRig
from training.noise import usable_rms, with_noise
from training.scoring.trials import AddNoise

Pair = tuple[FloatArray, FloatArray]
"""A real measurement of the intact specimen, and another that serves as its baseline."""

_MOST_WAVE_PAIRS = 24
# A delayed record's first samples are interpolated from before it starts.
_EDGE_SAMPLES = 10


def real_noise(rig: Rig, pairs: Sequence[Pair]) -> AddNoise:
    """Stands in for the rig's own noise, but for where the real measurements have gaps."""
    if isinstance(rig, ErtRig):
        return _on_differences(pairs)
    step = -(-len(pairs) // _MOST_WAVE_PAIRS)
    return _on_residuals([_residual(rig, *pair) for pair in pairs[::step]])


def _on_differences(pairs: Sequence[Pair]) -> AddNoise:
    def add(
        rig: Rig, delta_v: FloatArray, baseline_v: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        later_v, earlier_v = pairs[int(rng.integers(len(pairs)))]
        real_v, known = later_v - earlier_v, ~np.isnan(earlier_v)
        # Damage changes the voltages in proportion, so it takes the real specimen's scale.
        gain = np.linalg.norm(earlier_v[known]) / np.linalg.norm(baseline_v[known])
        laid_v = with_noise(rig, gain * delta_v, np.zeros_like(baseline_v), rng) + real_v
        stated_v = with_noise(rig, gain * delta_v, gain * baseline_v, rng)
        return np.where(np.isnan(laid_v), stated_v, laid_v).astype(np.float32)

    return add


def _on_residuals(residuals: Sequence[FloatArray]) -> AddNoise:
    def add(
        rig: Rig, signals: FloatArray, baseline: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        assert isinstance(rig, WaveRig)
        # A record and its baseline each get one, so each has half of a real pair's power.
        share = residuals[int(rng.integers(len(residuals)))] * rng.choice([-1, 1]) / np.sqrt(2)
        laid = signals + share * usable_rms(rig, signals)
        stated = with_noise(rig, signals, baseline, rng)
        return np.where(np.isnan(laid), stated, laid).astype(np.float32)

    return add


def _residual(rig: WaveRig, record: FloatArray, baseline: FloatArray) -> FloatArray:
    """What the server's alignment would leave, over the record's rms. NaN where it isn't known."""
    start = rig.crosstalk_samples
    both = np.where(rig.usable, np.stack([record, baseline]), np.nan).swapaxes(-1, -2)
    rows = both.reshape(2, -1, rig.record.samples)[..., start:]
    whole = np.asarray(np.isfinite(rows).all(axis=(0, 2)))
    rows = rows[:, whole] - rows[:, whole].mean(axis=-1, keepdims=True)
    later, earlier = (rows / np.sqrt(np.mean(rows[0] ** 2))).astype(np.float32)
    length = later.shape[-1]
    likeness = fftconvolve(earlier, later[:, ::-1], axes=1).sum(axis=0)
    delay = int(correlation_lags(length, length)[likeness.argmax()])
    left = subtract_refined(later, earlier, np.array([delay, 0.0]))
    known = compared_times(length) & (np.arange(length) >= _EDGE_SAMPLES + abs(delay))
    residual = np.full((len(whole), rig.record.samples), np.nan, np.float32)
    residual[whole, start:] = np.where(known, left, np.nan)
    return residual.reshape(both.shape[1:]).swapaxes(-1, -2)
