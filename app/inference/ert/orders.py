"""The other orders in which instruments commonly list the same readings."""

from collections.abc import Iterator

import numpy as np

from app.arrays import IntArray
from app.rigs import ErtRig


def pairs_outermost(rig: ErtRig) -> IntArray:
    """The readings with every injection's first pair first, then every second pair, and so on."""
    return np.argsort(_slots(rig.readings.injection_indices), kind="stable")


def other_orders(rig: ErtRig) -> list[tuple[str, IntArray]]:
    """Each order's description, and the indices that take readings from it into the rig's own."""
    own = np.arange(rig.measurement_shape[0])
    return [(name, np.argsort(sent)) for name, sent in _as_sent(rig) if (sent != own).any()]


def _as_sent(rig: ErtRig) -> Iterator[tuple[str, IntArray]]:
    """The rig's readings, as an instrument with another order would list them."""
    readings = rig.readings
    injection = readings.injection_indices
    slot, size = _slots(injection), np.bincount(injection)[injection]
    a, first = readings.electrode_indices[:, [0, 3 if readings.reverse_pairs else 2]].T
    yield "the readings run through the injections for each pair", pairs_outermost(rig)
    yield "the readings are in reverse order", np.arange(len(slot))[::-1]
    yield "the pairs are in reverse order", np.lexsort((-slot, injection))
    yield "the injections are in reverse order", np.lexsort((slot, -injection))
    for shift in (-1, 1):
        counted = np.lexsort(((slot - shift) % size, injection))
        yield "the pairs are counted from another electrode", counted
    if readings.order == "rotating":
        yield 'the pairs are in "fixed" order', np.lexsort((first, injection))
    else:
        rotated = (first - a) % len(rig.sensors_m)
        yield 'the pairs are in "rotating" order', np.lexsort((rotated, injection))


def _slots(injection: IntArray) -> IntArray:
    """Each reading's place among those of its injection."""
    order = np.argsort(injection, kind="stable")
    slots = np.empty_like(order)
    slots[order] = np.arange(len(order)) - np.searchsorted(injection[order], injection[order])
    return slots
