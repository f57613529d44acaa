"""Rows of plain numbers, as a spreadsheet or a logger saves them."""

import csv
import re
from itertools import takewhile

import numpy as np

from app.errors import InvalidInput, Unreadable
from app.readers.contents import Contents

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
# Such as 1,5 or 3 mV, which is no label, although it can't be read.
_NEARLY_A_NUMBER = re.compile(r"[+-]?[\d.,]*\d(e[+-]?\d+)?\s*[^\d\s]{0,3}", re.IGNORECASE)
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}")
_MISSING = {"", "nan", "null", "na", "n/a", "#n/a"}
_SCALED_UNIT = re.compile(r"(?<![a-z])([mµμunk]v|(milli|micro|nano|kilo)volts?)(?![a-z])", re.I)
_SUMMARY = re.compile(r"(totals?|sum|mean|average|median|std|stdev|min|max)\b", re.IGNORECASE)
# A line of settings above a table holds no more numbers than this.
_MOST_IN_A_HEADING = 3
# A first row of more cells than a, b, m, n and a value may number the columns.
_LEAST_NUMBERED = 6

_Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def read_number_table(body: bytes) -> Contents:
    """One row or one column has one axis. Anything else is [row, column].

    Columns of labels, such as dates or notes, are left out.
    """
    try:
        lines = body.decode("utf-8-sig").splitlines()
        rows = [row for row in _split(lines) if any(row[1])]
    except (UnicodeDecodeError, csv.Error) as error:
        raise Unreadable(f"Expected rows of numbers as text in UTF-8: {error}.") from error
    above = _headings(rows)
    data = rows[len(above) :]
    columns = _number_columns(data)
    if not columns:
        raise InvalidInput("Expected rows of numbers, got none.")
    for number, cells in data:
        if _SUMMARY.match(cells[0]):
            raise InvalidInput(f"line {number}: expected readings, got a row of {cells[0]!r:.40}.")
    for number, cells in rows:
        if unit := _SCALED_UNIT.search(" ".join(cells)):
            raise InvalidInput(f"line {number}: expected values in volts, got them in {unit[0]}.")
    values = np.array([_numbers(row, columns) for row in data])
    return Contents(
        unnamed=values.ravel() if 1 in values.shape else values,
        headings=[_names(cells, columns) for _, cells in above],
    )


def _split(lines: list[str]) -> list[_Row]:
    """The last line tells the separator, since a heading may hold any character."""
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    separator = next((mark for mark in ";\t," if mark in last), None)
    if separator is None:
        rows = [[cell.strip('"') for cell in line.split()] for line in lines]
    else:
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
    comma = "." if separator in (";", "\t") else ","
    return [
        (number, [cell.strip().replace(",", comma).replace("−", "-") for cell in cells])
        for number, cells in enumerate(rows, 1)
    ]


def _headings(rows: list[_Row]) -> list[_Row]:
    """The last row with a number in it shows what a row of data looks like."""
    last = next((places for _, cells in reversed(rows) if (places := _numbered(cells))), [])

    def is_heading(row: _Row) -> bool:
        """A line of numbers with a slip in it is data, and is refused as that."""
        cells, places = row[1], _numbered(row[1])
        words = [cell for cell in cells if cell.lower() not in _MISSING]
        if len(words) >= _LEAST_NUMBERED and any(
            words == [str(first + index) for index in range(len(words))] for first in (0, 1)
        ):
            return True
        is_text = bool(words) and (_is_label(words[0]) or (len(words) > 1 and not places))
        is_like_data = {*places} <= {*last} and 2 * len(places) > len(last)
        return is_text and len(places) <= _MOST_IN_A_HEADING and not is_like_data

    return list(takewhile(is_heading, rows))


def _numbered(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]


def _is_label(cell: str) -> bool:
    is_value = _NEARLY_A_NUMBER.fullmatch(cell) and not _DATE.fullmatch(cell)
    return not is_value and cell.lower() not in _MISSING


def _number_columns(data: list[_Row]) -> list[int]:
    """All but those with labels and no values, and the empty ones that end the lines."""
    labels: set[int] = set()
    values: set[int] = set()
    for _, cells in data:
        for index, cell in enumerate(cells):
            if cell:
                (labels if _is_label(cell) else values).add(index)
    if len(data) == 1:  # Among the values of one row, text is more likely a reading that failed.
        values |= {index for index in labels if index > min(values, default=index)}
    return [i for i in range(max(values, default=-1) + 1) if i in values or i not in labels]


def _names(cells: list[str], columns: list[int]) -> list[str]:
    """A heading may be a comment, as NumPy writes it."""
    cells = cells[1:] if cells[0] == "#" and len(cells) > columns[-1] + 1 else cells
    return [cells[index].lstrip("# ") if index < len(cells) else "" for index in columns]


def _numbers(row: _Row, columns: list[int]) -> list[float]:
    number, cells = row
    if len(cells) <= columns[-1]:
        raise InvalidInput(f"line {number}: expected {columns[-1] + 1} values, got {len(cells)}.")
    for index in columns:
        if not (_NUMBER.fullmatch(cell := cells[index]) or cell.lower() in _MISSING):
            raise InvalidInput(
                f"line {number}, column {index + 1}: expected a number, got {cell!r:.40}."
            )
    return [np.nan if cells[i].lower() in _MISSING else float(cells[i]) for i in columns]
