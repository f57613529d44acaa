"""Faults that show in a receiver's raw samples.

A measurement is in its rig's shape. A record is [receiver, sample, component].
"""

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.rigs import WaveRig

# A sound channel is at its highest or lowest for a few samples. A clipped one stays there.
_PEAK_SAMPLES = 5
# Flat and clipped stretches are long, so that some of the samples are enough to see them.
_SAMPLES_LOOKED_AT = 400


def sound_sensors(rig: WaveRig, measurement: FloatArray) -> BoolArray:
    """The receivers left when as few as may be are blamed for every faulty channel.

    A disc that sends is blamed for its shot too. Driven channels and crosstalk are not looked at.
    """
    channels = measurement.reshape(-1, *measurement.shape[-2:])[:, rig.crosstalk_samples :]
    faulty = ~sound_receivers(channels).reshape(rig.driven.shape) & ~rig.driven
    alive = np.ones(len(rig.sensors_m), dtype=bool)
    while faulty.any():
        # Where either end would do, the one that hears is blamed.
        blame = 1.001 * faulty.sum(axis=0) + faulty.sum(axis=1) @ _senders(rig)
        alive[blame.argmax()] = False
        faulty &= living_channels(rig, alive)
    return alive


def living_channels(rig: WaveRig, alive: BoolArray) -> BoolArray:
    """From the living receivers [..., receiver] to the channels [..., shot, receiver] to use."""
    silent = ~alive @ _senders(rig).T
    return np.asarray(alive[..., None, :] & ~silent[..., None] & ~rig.driven)


def _senders(rig: WaveRig) -> BoolArray:
    """[shot, receiver]. Without its only shot a measurement has no sound receiver left."""
    return rig.driven & (rig.shots > 1)


def cleaned(rig: WaveRig, measurement: FloatArray, alive: BoolArray) -> FloatArray:
    """Without the crosstalk, at unit scale, and with dead and driven channels zero."""
    channels = without_crosstalk(rig, measurement).reshape(-1, *measurement.shape[-2:])
    living = living_channels(rig, alive).ravel()
    return _at_unit_scale(channels, living).reshape(measurement.shape)


def without_crosstalk(rig: WaveRig, measurements: FloatArray) -> FloatArray:
    """Each channel rests at its first usable sample until then."""
    if not rig.crosstalk_samples:
        return measurements
    return measurements[..., np.arange(rig.record.samples).clip(rig.crosstalk_samples), :]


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


def _at_unit_scale(record: FloatArray, alive: BoolArray) -> FloatArray:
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
