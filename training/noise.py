"""The noise that a rig says its instrument adds."""

import numpy as np

from app.arrays import FloatArray
from app.rigs import ErtRig, Rig


def with_noise(
    rig: Rig, measurements: FloatArray, baseline: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Noisy difference voltages or signals. Any axes before the rig's own are a batch."""
    noise = rng.standard_normal(measurements.shape, dtype=np.float32)
    if isinstance(rig, ErtRig):
        floor = rig.noise.share_of_rms_baseline**2 * np.mean(baseline**2, axis=-1, keepdims=True)
        noise *= np.sqrt((rig.noise.share_of_difference * measurements) ** 2 + floor)
    else:
        noise *= rig.noise.share_of_rms * record_rms(measurements)[..., None, None, None]
    return np.asarray(noise + measurements)


def record_rms(records: FloatArray) -> FloatArray:
    """The rms of each [..., receiver, sample, component] record."""
    flat = records.reshape(*records.shape[:-3], -1)
    return np.asarray(np.sqrt(np.vecdot(flat, flat) / flat.shape[-1]))
