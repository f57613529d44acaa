"""ERT readings as rows of a, b, m, n and a value, put in a rig's order."""

from collections import defaultdict, deque

import numpy as np

from app.arrays import FloatArray, IntArray
from app.errors import InvalidInput
from app.readers.contents import Contents
from app.rigs import ErtRig, Rig

# A row's electrodes as they stand, with either pair swapped and with both, and the value's sign.
_TURNS = (([0, 1, 2, 3], 1), ([0, 1, 3, 2], -1), ([1, 0, 2, 3], -1), ([1, 0, 3, 2], 1))


def in_rig_order(contents: Contents, rig: Rig) -> Contents:
    """Contents that are no such table stay as they are. An absent row is a missing reading."""
    table = contents.unnamed
    if not isinstance(rig, ErtRig) or table is None or table.shape[1:] != (5,):
        return contents
    return Contents(
        unnamed=_readings(
            _electrodes(table[:, :4].astype(float), rig), table[:, 4].astype(float), rig
        )
    )


def _electrodes(numbers: FloatArray, rig: ErtRig) -> IntArray:
    """Counted from 0. The table may count from 0 or from 1."""
    count = len(rig.sensors_m)
    is_from_zero, is_from_one = (numbers == 0).any(), (numbers == count).any()
    if is_from_zero == is_from_one or not np.isin(numbers, np.arange(count + 1)).all():
        raise InvalidInput(
            f"Expected five columns to be a, b, m, n and a value, with electrodes from 1 to "
            f"{count} or from 0 to {count - 1}, "
            f"got numbers from {numbers.min():g} to {numbers.max():g}."
        )
    return np.asarray(numbers - is_from_one, dtype=int)


def _readings(electrodes: IntArray, values: FloatArray, rig: ErtRig) -> FloatArray:
    unfilled: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for index, reading in enumerate(rig.readings.electrode_indices.tolist()):
        unfilled[tuple(reading)].append(index)
    readings, left = np.full(rig.measurement_shape, np.nan), list(range(len(values)))
    # Exact matches go first, since a rig may have a reading both ways round.
    for order, sign in _TURNS:
        rows, left = left, []
        for row in rows:
            if places := unfilled[tuple(electrodes[row, order].tolist())]:
                readings[places.popleft()] = sign * values[row]
            else:
                left.append(row)
    if left:
        raise InvalidInput(
            f"Expected each of the rig's readings once, got {len(left)} rows that are repeats or "
            f"none of them. The first is row {left[0] + 1} of the numbers."
        )
    return rig.readings.as_read(readings)
