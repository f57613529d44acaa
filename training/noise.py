"""The noise that a rig says its instrument adds."""

import numpy as np

from app.arrays import FloatArray
from app.rigs import ErtRig, Rig, WaveRig


def with_noise(
    rig: Rig, measurements: FloatArray, baseline: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Noisy difference voltages or signals. Any axes before the rig's own are a batch."""
    noise = rng.standard_normal(measurements.shape, dtype=np.float32)
    if isinstance(rig, ErtRig):
        floor = rig.noise.share_of_rms_baseline**2 * np.mean(baseline**2, axis=-1, keepdims=True)
        noise *= np.sqrt((rig.noise.share_of_difference * measurements) ** 2 + floor)
    else:
        noise *= rig.noise.share_of_rms * usable_rms(rig, measurements)
    return np.asarray(noise + measurements)


def usable_rms(rig: WaveRig, measurements: FloatArray) -> FloatArray:
    """Each wave measurement's rms without the drive and its crosstalk, with its axes kept."""
    batch = measurements.shape[: -len(rig.measurement_shape)]
    flat = measurements.reshape(*batch, -1)
    if not rig.usable.all():
        flat = flat[..., rig.usable.ravel()]
    rms = np.sqrt(np.vecdot(flat, flat) / flat.shape[-1])
    return np.reshape(rms, (*batch, *[1] * len(rig.measurement_shape)))
