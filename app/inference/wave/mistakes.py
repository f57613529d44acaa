"""The usual ways to send a sound wave record wrongly, each undone."""

from collections.abc import Iterator

import numpy as np

from app.arrays import FloatArray
from app.inference.wave.band import Band
from app.rigs import WaveRig

_RATE_RATIOS = (0.25, 0.5, 0.8, 1.25, 2.0)


def undone_mistakes(
    rig: WaveRig, record: FloatArray, band: Band
) -> Iterator[tuple[str, FloatArray]]:
    """Each mistake, and the band-limited signals as they would be without it."""
    receivers, samples, components = record.shape
    signals = band.reduce(record)
    if components == 2:
        yield "the x and y components are swapped", signals[:, ::-1]
        yield "one component's sign is reversed", signals * np.array([[1], [-1]], np.float32)
        by_channel = record.reshape(receivers, components, samples).swapaxes(1, 2)
        yield "the array's axes are in another order", band.reduce(by_channel)
    by_sample = record.reshape(samples, receivers, components).swapaxes(0, 1)
    yield "the array's axes are in another order", band.reduce(by_sample)
    yield "the receivers are in reverse order", signals[::-1]
    x, y = rig.sensors_m.T
    orders = {"by column, not by row": (y, x), "from the top row down": (x, -y)}
    for name, keys in orders.items():
        yield f"the receivers are listed {name}", signals[np.argsort(np.lexsort(keys))]
    for ratio in _RATE_RATIOS:
        nearest = np.minimum(np.rint(np.arange(samples) * ratio).astype(int), samples - 1)
        rate_hz = ratio * rig.record.sample_rate_hz
        yield f"the sample rate is about {rate_hz:.3g} Hz", band.reduce(record[:, nearest])
