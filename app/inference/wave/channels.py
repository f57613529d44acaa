"""Faults that show in a receiver's raw samples. Records are [receiver, sample, component]."""

import numpy as np

from app.arrays import BoolArray, FloatArray

# A sound channel is at its highest or lowest for a few samples. A clipped one stays there.
_PEAK_SAMPLES = 5
# Flat and clipped stretches are long, so that some of the samples are enough to see them.
_SAMPLES_LOOKED_AT = 400


def sound_receivers(record: FloatArray) -> BoolArray:
    """Those with no sample missing, and no channel flat or clipped."""
    stride = max(1, record.shape[1] // _SAMPLES_LOOKED_AT)
    channels = np.ascontiguousarray(record[:, ::stride].swapaxes(1, 2))
    high, low = channels.max(axis=-1, keepdims=True), channels.min(axis=-1, keepdims=True)
    # A channel rests until the wave comes, which may be at its lowest or highest.
    at_rail = ((channels == high) | (channels == low)) & (channels != channels[..., :1])
    # Coarse counts repeat by chance, at the peaks as everywhere else.
    repeats = (channels[..., 1:] == channels[..., :-1]) & ~at_rail[..., 1:]
    clipped = np.count_nonzero(at_rail, -1) > _PEAK_SAMPLES + np.count_nonzero(repeats, -1)
    stuck = (clipped | (high == low)[..., 0]).any(axis=1)
    return np.asarray(~stuck & ~np.isnan(record.reshape(len(record), -1).max(axis=1)))


def at_unit_scale(record: FloatArray, alive: BoolArray) -> FloatArray:
    """The record in single precision, where a typical receiver's rms is 1 and dead ones are 0.

    A record's scale means nothing, and this keeps its squares from overflowing.
    """
    some = record[:, :: max(1, 2 * record.shape[1] // _SAMPLES_LOOKED_AT)]
    some = np.ascontiguousarray(some.swapaxes(1, 2), np.float64)[alive]
    moved = (some - some[..., :1]).reshape(len(some), -1)  # A channel's offset is not its signal.
    rms = max(float(np.median(np.sqrt(np.vecdot(moved, moved) / moved.shape[1]))), 1e-300)
    with np.errstate(over="ignore"):
        scaled = np.divide(record, rms).astype(np.float32, copy=False)
    scaled[~alive] = 0
    return np.asarray(scaled.clip(-1e6, 1e6, out=scaled))
