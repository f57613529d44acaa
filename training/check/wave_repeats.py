"""Noise and drift, from repeated records of one intact specimen."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import make_interp_spline

from app.arrays import BoolArray, FloatArray
from training.check.wave_traces import Passband, Traces, as_leads

_MOST_CHANNELS = 256
_SPLINE_DEGREE = 5
_FEWEST_TIMES = 3 * _SPLINE_DEGREE


@dataclass(frozen=True)
class Repeats:
    noise_share: float
    """Of the rms of the usable samples."""
    gains: FloatArray
    """Each record's, over the first's."""
    speeds: FloatArray
    """Likewise."""
    delays_s: FloatArray
    """Each record's trigger, after the first's."""


def compare_repeats(band: Passband, signals: FloatArray, traces: list[Traces]) -> Repeats | None:
    """Each record against the one before, so that a slow drift isn't taken for noise.

    None if no channel is whole in all of them.
    """
    rig = band.rig
    rows = np.stack([as_leads(rig, record)[..., rig.crosstalk_samples :] for record in signals])
    valid = np.all([part.valid for part in traces], axis=0)
    live = np.all([part.live for part in traces], axis=0)
    if not valid.any() or live.sum() < _FEWEST_TIMES:
        return None
    chosen = _spread_out(valid)
    passed = [part.values[chosen][:, live[part.live]] for part in traces]
    steps = np.array([_change(*pair, band.times_s[live])[0] for pair in pairwise(passed)])
    known = ~np.isnan(rows[:, chosen]).any(axis=(0, 1))
    if known.sum() < _FEWEST_TIMES:
        return None
    raw = rows[:, chosen][..., known]
    raw = raw - raw.mean(axis=-1, keepdims=True)
    shares = [_change(*pair, np.flatnonzero(known).astype(float))[1] for pair in pairwise(raw)]
    gain, early_s, faster = np.vstack([np.zeros(3), steps.cumsum(axis=0)]).T
    return Repeats(float(np.median(shares)), np.exp(gain), np.exp(faster), -early_s)


def _spread_out(valid: BoolArray) -> BoolArray:
    chosen = np.zeros(valid.size, dtype=bool)
    channels = np.flatnonzero(valid)
    chosen[np.random.default_rng(0).permutation(channels)[:_MOST_CHANNELS]] = True
    return chosen.reshape(valid.shape)


def _change(before: FloatArray, after: FloatArray, times: FloatArray) -> tuple[FloatArray, float]:
    """Fits after − before = gain u + (advance + stretch t) u̇, where u is their mean.

    Returns those three, and the noise that the rest implies, over u's rms.
    """
    after = after * (np.sign(np.vdot(before, after)) or 1)
    mean = (before + after) / 2
    slope = make_interp_spline(times, mean, _SPLINE_DEGREE, axis=-1)(times, nu=1)
    inner = np.s_[..., _SPLINE_DEGREE:-_SPLINE_DEGREE]  # A spline's slope is poor at its ends.
    terms = np.stack([mean, slope, slope * times])[inner].reshape(3, -1)
    sizes = np.linalg.norm(terms, axis=1)
    difference = (after - before)[inner].ravel()
    fitted = np.linalg.lstsq(terms.T / sizes, difference)[0] / sizes
    noise = np.linalg.norm(difference - fitted @ terms) / np.sqrt(2) / sizes[0]
    fitted[0] = 2 * np.arctanh(np.clip(fitted[0] / 2, -0.999, 0.999))  # Exact for a gain alone.
    return fitted, float(noise)
