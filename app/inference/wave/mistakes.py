"""The usual mistakes in sending a wave record, each with its undoing.

Signals are [receiver, component, time], after [shot] where the rig has several.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from app.arrays import FloatArray, IntArray
from app.rigs import WaveRig

Undone = Iterator[tuple[str, FloatArray]]

_RATE_RATIOS = (0.25, 0.5, 0.8, 1.25, 2.0)


def wrong_orders(rig: WaveRig) -> dict[str, IntArray]:
    """Each usual way to list the receivers wrongly, and the order that undoes it."""
    x, y = rig.sensors_m.T
    return {
        "the receivers are in reverse order": np.arange(len(x))[::-1],
        "the receivers are listed by column, not by row": np.argsort(np.lexsort((y, x))),
        "the receivers are listed from the top row down": np.argsort(np.lexsort((x, -y))),
    }


def undone_orders(rig: WaveRig, signals: FloatArray) -> Undone:
    for cause, order in wrong_orders(rig).items():
        yield from ((cause, other) for other in _reordered(rig, signals, order))


def swap_cause(first: int, second: int) -> str:
    return f"the leads of receivers {first} and {second} are swapped"


def undone_swaps(rig: WaveRig, signals: FloatArray, pairs: Iterable[Sequence[int]]) -> Undone:
    for first, second in pairs:
        order = np.arange(len(rig.sensors_m))
        order[[first, second]] = second, first
        for other in _reordered(rig, signals, order):
            yield swap_cause(first, second), other


def undone_mistakes(
    rig: WaveRig, record: FloatArray, reduce: Callable[[FloatArray], FloatArray]
) -> Undone:
    """Each mistake, and the band-limited signals as they would be without it."""
    *channels, samples, components = record.shape
    signals = reduce(record)
    if components == 2:
        yield "the x and y components are swapped", signals[..., ::-1, :]
        yield "one component's sign is reversed", signals * np.array([[1], [-1]], np.float32)
        by_channel = record.reshape(*channels, components, samples).swapaxes(-1, -2)
        yield "the array's axes are in another order", reduce(by_channel)
    by_sample = np.moveaxis(record.reshape(samples, *channels, components), 0, -2)
    yield "the array's axes are in another order", reduce(by_sample)
    yield from undone_orders(rig, signals)
    if rig.shots > 1:
        yield "the shots are in reverse order", signals[::-1]
        by_receiver = signals.reshape(*channels[::-1], components, -1).swapaxes(0, 1)
        yield "the array's axes are in another order", by_receiver
    for ratio in _RATE_RATIOS:
        nearest = np.minimum(np.rint(np.arange(samples) * ratio).astype(int), samples - 1)
        rate_hz = ratio * rig.record.sample_rate_hz
        yield f"the sample rate is about {rate_hz:.3g} Hz", reduce(record[..., nearest, :])


def _reordered(rig: WaveRig, signals: FloatArray, order: IntArray) -> Iterator[FloatArray]:
    """With the receivers in this order, and then with the shots of their discs in it too."""
    heard = signals[..., order, :, :]
    yield heard
    if np.array_equal(rig.driven, np.eye(len(order))):
        yield heard[order]
