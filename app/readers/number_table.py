"""Rows of plain numbers, as a spreadsheet or a logger saves them. Headings above are skipped."""

import csv
import re
from itertools import dropwhile

import numpy as np

from app.errors import InvalidInput, Unreadable
from app.readers.contents import Contents

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_MISSING = {"", "nan", "null", "na", "n/a", "#n/a"}
_SCALED_UNIT = re.compile(r"(?<![a-z])([mµμunk]v|(milli|micro|nano|kilo)volts?)(?![a-z])", re.I)

_Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def read_number_table(body: bytes) -> Contents:
    """One row or one column has one axis. Anything else is [row, column]."""
    try:
        lines = body.decode("utf-8-sig").splitlines()
        rows = [row for row in _split(lines) if any(row[1])]
    except (UnicodeDecodeError, csv.Error) as error:
        raise Unreadable(f"Expected rows of numbers as text in UTF-8: {error}.") from error
    data = list(dropwhile(_is_heading, rows))
    if not data:
        raise InvalidInput("Expected rows of numbers, got none.")
    for number, line in enumerate(lines[: data[0][0] - 1], 1):
        if unit := _SCALED_UNIT.search(line):
            raise InvalidInput(f"line {number}: expected values in volts, got them in {unit[0]}.")
    # Separators at the ends of the lines leave columns with nothing in them.
    width = max(max(i for i, cell in enumerate(cells, 1) if cell) for _, cells in data)
    values = np.array([_numbers(row, width) for row in data])
    return Contents(unnamed=values.ravel() if 1 in values.shape else values)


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


def _is_heading(row: _Row) -> bool:
    """A line of numbers with a slip in it is data, and is refused as that."""
    words = [cell for cell in row[1] if cell.lower() not in _MISSING]
    starts_in_text = bool(words) and not re.match(r"[+-]?\.?\d", words[0])
    return starts_in_text and sum(bool(_NUMBER.fullmatch(word)) for word in words) <= 3


def _numbers(row: _Row, width: int) -> list[float]:
    number, cells = row
    if len(cells) < width:
        raise InvalidInput(f"line {number}: expected {width} values, got {len(cells)}.")
    for column, cell in enumerate(cells, 1):
        if not (_NUMBER.fullmatch(cell) or cell.lower() in _MISSING):
            raise InvalidInput(
                f"line {number}, column {column}: expected a number, got {cell!r:.40}."
            )
    return [np.nan if cell.lower() in _MISSING else float(cell) for cell in cells[:width]]
