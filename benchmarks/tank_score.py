"""The Kuopio Tomography Challenge's score of a reply, from 0 to 1 a target."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from app.arrays import BoolArray, FloatArray, IntArray

RADIUS_M = 0.115
PIXELS = 256
_SIGMA, _REACH = 80, 160
_C1, _C2 = 1e-4, 9e-4


def score(reply: Mapping[str, Any], truth: IntArray) -> float:
    """`truth` has row 0 at the top: 0 is water, 1 insulating and 2 conductive."""
    if reply["map"] is None:
        return 0.0
    classes = _classes(reply["map"])[::-1]
    return float(np.mean([_ssim(classes == kind, truth == kind) for kind in (1, 2)]))


def _classes(reply_map: Mapping[str, Any]) -> IntArray:
    """Each pixel's likeliest class, with row 0 at the bottom."""
    axes = reply_map["y_m"], reply_map["x_m"]
    centres_m = (np.arange(PIXELS) + 0.5) * 2 * RADIUS_M / PIXELS - RADIUS_M
    y, x = np.meshgrid(*(centres_m.clip(axis[0], axis[-1]) for axis in axes), indexing="ij")
    void, wet = (
        RegularGridInterpolator(axes, np.array(reply_map[name]))((y, x))
        for name in ("probability", "conductive_probability")
    )
    return np.argmax([1 - void - wet, void, wet], axis=0)


def _ssim(first: BoolArray, second: BoolArray) -> float:
    gap = np.arange(PIXELS)[:, None] - np.arange(PIXELS)
    window = np.exp(-0.5 * (gap / _SIGMA) ** 2) * (np.abs(gap) <= _REACH)
    window /= window.sum(axis=1, keepdims=True)

    def mean(mask: BoolArray) -> FloatArray:
        return window @ mask @ window.T

    a, b, both = mean(first), mean(second), mean(first & second)
    variances = a - a**2 + b - b**2  # A mask is its own square.
    similarity = (2 * a * b + _C1) * (2 * (both - a * b) + _C2)
    return float(np.mean(similarity / ((a**2 + b**2 + _C1) * (variances + _C2))))
