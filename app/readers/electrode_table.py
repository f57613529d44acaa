"""What the columns of a table of ERT readings mean, and its readings in a rig's order."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from app.arrays import FloatArray, IntArray
from app.errors import InvalidInput
from app.readers.contents import Contents
from app.rigs import ErtRig, Rig

# A row's electrodes as they stand, with either pair swapped and with both, and the value's sign.
_TURNS = (([0, 1, 2, 3], 1), ([0, 1, 3, 2], -1), ([1, 0, 2, 3], -1), ([1, 0, 3, 2], 1))
# Headings as `_plain` leaves them.
_ELECTRODES = (
    r"a|c1|(i|sin|current|drive)(\+|high|plus)|source",
    r"b|c2|(i|sin|current|drive)(-|low|minus)|sink",
    r"m|p1|(v|u|meas|sense)(\+|high|plus)",
    r"n|p2|(v|u|meas|sense)(-|low|minus)",
)
_VOLTAGE = r"(delta|d|δ)?(v|u|voltages?|volts?)(v|mn)?"
_COUNTER = r"|index|no|number|row|frame|t|time|timestamp|times|ts"
_OHMS = re.compile(r"(?<![a-z])(k?ohms?|k?ω|resistance|impedance|rhoa?)(?![a-z])|^[rz]$", re.I)


def in_rig_order(contents: Contents, rig: Rig) -> Contents:
    """Contents that are no table stay as they are. An absent row is a missing reading."""
    if not isinstance(rig, ErtRig) or contents.unnamed is None or contents.unnamed.ndim > 2:
        return contents
    table, headings = contents.unnamed.astype(float), contents.headings
    if headings and table.ndim == 1:
        table = table.reshape(-1, len(headings[0]))
    names = next((row for row in reversed(headings) if _electrode_columns(row)), None)
    if names:
        columns = _electrode_columns(names)
        table = table[:, [*columns, _value_column(names, columns, headings)]]
    elif table.shape[1:] == (5,):
        _require_no_other_names(headings)
    else:
        return Contents(unnamed=_only_values(table, headings))
    return Contents(unnamed=_readings(_electrodes(table[:, :4], rig), table[:, 4], rig))


def _plain(name: str) -> str:
    """Without its case, its spaces and a unit in brackets."""
    return re.sub(r"[(\[].*|electrode|[\s_./]", "", name.lower())


def _named(pattern: str, names: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(names) if re.fullmatch(pattern, _plain(name))]


def _electrode_columns(names: Sequence[str]) -> list[int]:
    """Those of a, b, m and n, or none unless each is named once."""
    found = [_named(pattern, names) for pattern in _ELECTRODES]
    return [column for [column] in found] if all(len(each) == 1 for each in found) else []


def _value_column(
    names: Sequence[str], electrodes: list[int], headings: Sequence[Sequence[str]]
) -> int:
    others = [index for index in range(len(names)) if index not in electrodes]
    choices = others if len(others) == 1 else _named(_VOLTAGE, names)
    if len(choices) != 1:
        raise InvalidInput(
            f"Expected one column named voltage beside a, b, m and n, "
            f"got the headings {', '.join(names):.200}."
        )
    _require_volts(headings, choices[0])
    return choices[0]


def _require_volts(headings: Sequence[Sequence[str]], column: int) -> None:
    for row in headings:
        if _OHMS.search(row[column]):
            raise InvalidInput(
                f"Expected values in volts, got the column {row[column]!r:.40}. "
                "Multiply a resistance by its current."
            )


def _require_no_other_names(headings: Sequence[Sequence[str]]) -> None:
    """Columns are taken by their places only where the file doesn't say what they are."""
    for row in headings:
        if sum(map(bool, row)) >= len(_ELECTRODES):
            raise InvalidInput(
                "Expected five columns to be named a, b, m, n and voltage, in any order, where the "
                f"current runs from a to b and the voltage is U[m] − U[n]. "
                f"Got {', '.join(row):.200}."
            )


def _only_values(table: FloatArray, headings: Sequence[Sequence[str]]) -> FloatArray:
    """One measurement in a column, or one a row, without the columns that count or time rows."""
    if table.ndim == 1:
        return table
    # Unlike a title, a row of names fills its cells, but for that of a data frame's index.
    names = next((row for row in reversed(headings) if all(row[1:])), ())
    counters = set(_named(_COUNTER, names))
    if len(table) > 2 and np.all(np.diff(table[:, 0]) == 1):
        counters.add(0)
    columns = [index for index in range(table.shape[1]) if index not in counters]
    if not columns:
        raise InvalidInput("Expected voltages, got only columns that count or time the rows.")
    if len(columns) == 1:
        _require_volts(headings, columns[0])
    elif names:
        _require_counting_order([names[index] for index in columns])
    values = table[:, columns]
    return values.ravel() if 1 in values.shape else values


def _require_counting_order(names: Sequence[str]) -> None:
    """Such as u1, u10, u2, of which either the places or the numbers could be meant."""
    parts = [re.fullmatch(r"(\D*)(\d{1,9})\D*", name) for name in names]
    if len({part and part[1] for part in parts}) == 1 and all(parts):
        numbers = [int(part[2]) for part in parts if part]
        if len(set(numbers)) == len(numbers) and numbers != sorted(numbers):
            raise InvalidInput(
                f"Expected numbered columns in their order, got {', '.join(names):.200}."
            )


def _electrodes(numbers: FloatArray, rig: ErtRig) -> IntArray:
    """Counted from 0. The table may count from 0 or from 1."""
    count = len(rig.sensors_m)
    is_from_zero, is_from_one = (numbers == 0).any(), (numbers == count).any()
    if is_from_zero == is_from_one or not np.isin(numbers, np.arange(count + 1)).all():
        raise InvalidInput(
            f"Expected the columns a, b, m, n and a value, with electrodes from 1 to {count} or "
            f"from 0 to {count - 1}, and the first or the last among them, "
            f"got numbers from {numbers.min():g} to {numbers.max():g}."
        )
    return np.asarray(numbers - is_from_one, dtype=int)


def _readings(electrodes: IntArray, values: FloatArray, rig: ErtRig) -> FloatArray:
    unfilled: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for index, reading in enumerate(rig.readings.electrode_indices.tolist()):
        unfilled[tuple(reading)].append(index)
    readings, left = np.full(rig.measurement_shape, np.nan), list(range(len(values)))
    is_unsigned = rig.readings.magnitudes_only
    # Exact matches go first, since a rig may have a reading both ways round.
    for order, sign in _TURNS:
        rows, left = left, []
        for row in rows:
            if places := unfilled[tuple(electrodes[row, order].tolist())]:
                readings[places.popleft()] = values[row] * (1 if is_unsigned else sign)
            else:
                left.append(row)
    if left:
        raise InvalidInput(
            f"Expected each of the rig's readings once, got {len(left)} rows that are repeats or "
            f"none of them. The first is row {left[0] + 1} of the numbers."
        )
    return readings
