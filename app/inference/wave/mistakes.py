"""The usual ways to send a sound wave record wrongly, each undone."""

from collections.abc import Iterator

import numpy as np

from app.arrays import FloatArray, IntArray
from app.inference.wave.band import Band
from app.rigs import WaveRig

_RATE_RATIOS = (0.25, 0.5, 0.8, 1.25, 2.0)


def wrong_orders(rig: WaveRig) -> dict[str, IntArray]:
    """Each usual way to list the receivers wrongly, and the order that undoes it."""
    x, y = rig.sensors_m.T
    return {
        "the receivers are in reverse order": np.arange(len(x))[::-1],
        "the receivers are listed by column, not by row": np.argsort(np.lexsort((y, x))),
        "the receivers are listed from the top row down": np.argsort(np.lexsort((x, -y))),
    }


def swapped(first: int, second: int, count: int) -> tuple[str, IntArray]:
    """The mistake of swapping two of so many receivers, and the order that undoes it."""
    order = np.arange(count)
    order[[first, second]] = second, first
    return f"the leads of receivers {first} and {second} are swapped", order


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
    for cause, order in wrong_orders(rig).items():
        yield cause, signals[order]
    for ratio in _RATE_RATIOS:
        nearest = np.minimum(np.rint(np.arange(samples) * ratio).astype(int), samples - 1)
        rate_hz = ratio * rig.record.sample_rate_hz
        yield f"the sample rate is about {rate_hz:.3g} Hz", band.reduce(record[:, nearest])
