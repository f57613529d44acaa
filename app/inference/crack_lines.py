"""Draws a crack's centre line along a ridge of a probability map, in (column, row) of its cells.

Doubt about where a crack lies spreads its probability sideways without lessening the sum. So a
crack reaches as far as that sum does, and is placed at its centroid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import FloatArray, IntArray

# Reporting a cell pays where its probability is above about half the Dice that can be reached.
_WORTH_A_CELL = 0.4
# What a line pays, in probability, to lie one cell from the centroid.
_STRAY_COST = 0.1
# A line keeps this near its row's centre, so that simplifying it moves it into no other row.
_WITHIN_A_ROW = 0.38
_SHORTEST_CELLS = 0.4
# Tips are measured outwards from this many cells' probability in, where the map is still sure.
_TIP_CELLS = 2.0
# A line passes through more cells than its length accounts for: this many at each tip.
_CELLS_OF_A_TIP = 0.5


@dataclass(frozen=True)
class Ridge:
    """A path that crosses a patch of the map from column to column, and a band along it."""

    patch: FloatArray
    columns: IntArray
    rows: IntArray
    half_width: int

    @cached_property
    def band(self) -> IntArray:
        """The rows of the band, as [column of the ridge, across]. They may lie off the patch."""
        return self.rows[:, None] + np.arange(-self.half_width, self.half_width + 1)

    @cached_property
    def cells(self) -> tuple[IntArray, IntArray]:
        """Indexes the band in the patch."""
        return self.band.clip(0, len(self.patch) - 1), self.columns[:, None]

    @cached_property
    def across(self) -> FloatArray:
        """The band's probabilities."""
        return np.asarray(self.patch[self.cells] * (self.band == self.cells[0]) + 1e-12)

    @cached_property
    def centre(self) -> FloatArray:
        """The row of the centroid in each column."""
        weights = self.across**2  # Squared, so that a neighbouring crack pulls it less.
        return np.asarray(np.vecdot(weights, self.band) / weights.sum(axis=1))

    @cached_property
    def slope(self) -> float:
        if len(self.columns) == 1:
            return 0.0
        return float(np.polyfit(self.columns, self.centre, 1, w=self.across.sum(axis=1))[0])

    @cached_property
    def chance(self) -> FloatArray:
        """That the crack passes each column. A slanting line has more cells in each."""
        return np.asarray(self.across.sum(axis=1) / (1 + 0.5 * min(abs(self.slope), 1)))


def straight_line(ridge: Ridge) -> FloatArray:
    """The two tips of a line along the band's main axis, as long as its probability implies."""
    reach = ridge.half_width
    columns = np.arange(ridge.columns[0] - reach, ridge.columns[-1] + reach + 1)
    columns = columns[(columns >= 0) & (columns < ridge.patch.shape[1])]
    middle_rows = np.interp(columns, ridge.columns, ridge.rows)
    row, index = np.nonzero(np.abs(np.arange(len(ridge.patch))[:, None] - middle_rows) <= reach + 1)
    points = np.column_stack([columns[index], row])
    probability = ridge.patch[row, columns[index]] + np.float64(1e-12)
    weights = probability**2
    middle = weights @ points / weights.sum()
    heading = np.linalg.eigh((points - middle).T * weights @ (points - middle))[1][:, 1]
    along, cells_a_length = (points - middle) @ heading, np.abs(heading).sum()
    stations = np.arange(along.min() - 1, along.max() + 1, 0.25)
    passed = ((stations[:, None] - along) / cells_a_length + 0.5).clip(0, 1) @ probability
    inset = min(_TIP_CELLS * cells_a_length, passed[-1] / 2)
    first, last = np.interp([inset, passed[-1] - inset], passed, stations)
    outwards = (inset - _CELLS_OF_A_TIP) / cells_a_length
    return np.asarray(middle + np.outer(_apart(first - outwards, last + outwards), heading))


def winding_line(ridge: Ridge, threshold: float) -> FloatArray:
    """A point at each tip, and wherever the line passes into another column."""
    first, last = ridge.columns[0] + _extent(ridge.chance, threshold)
    stations = np.r_[first, np.arange(np.rint(first), np.rint(last)) + 0.5, last]
    beyond = stations - stations.clip(ridge.columns[0], ridge.columns[-1])
    rows = np.interp(stations, ridge.columns, ridge.centre) + ridge.slope * beyond
    return np.column_stack([stations, _through_likeliest_cells(ridge.patch, stations, rows)])


def _extent(chance: FloatArray, threshold: float) -> FloatArray:
    """Where the crack starts and ends, within the outermost columns that are likely enough."""
    above = np.flatnonzero(chance >= min(threshold, 0.7 * float(chance.max())))
    padded = np.r_[0, chance, 0].clip(max=1)
    # A tip that is sure of its column, and of no more, lies near that column's centre.
    back, on = (
        float(np.clip(padded[end + 1] + padded[end + 1 + outwards] - 0.8, -0.25, 0.45))
        for end, outwards in ((above[0], -1), (above[-1], 1))
    )
    return _apart(above[0] - back, above[-1] + on)


def _apart(first: float, last: float) -> FloatArray:
    middle = (first + last) / 2
    return np.array(
        [min(first, middle - _SHORTEST_CELLS / 2), max(last, middle + _SHORTEST_CELLS / 2)]
    )


def _through_likeliest_cells(
    patch: FloatArray, stations: FloatArray, rows: FloatArray
) -> FloatArray:
    """The line's rows, each moved by up to a cell where it then passes through likelier cells."""
    choices = (np.rint(rows).astype(int)[:, None] + (-1, 0, 1)).clip(0, len(patch) - 1)
    moved = rows[:, None].clip(choices - _WITHIN_A_ROW, choices + _WITHIN_A_ROW)
    costs = _STRAY_COST * (moved - rows[:, None]) ** 2
    below = np.pad(np.cumsum(patch - _WORTH_A_CELL, axis=0), ((1, 0), (0, 0)))
    columns = np.rint((stations[:-1] + stations[1:]) / 2).astype(int)[:, None, None]
    enter, leave = choices[:-1, :, None], choices[1:, None, :]
    gains = below[np.maximum(enter, leave) + 1, columns] - below[np.minimum(enter, leave), columns]
    best, came_from = -costs[0], []
    for gain, cost in zip(gains, costs[1:], strict=True):
        totals = best[:, None] + gain
        came_from.append(totals.argmax(axis=0))
        best = totals.max(axis=0) - cost
    path = [best.argmax()]
    for earlier in reversed(came_from):
        path.append(earlier[path[-1]])
    return np.asarray(moved[np.arange(len(rows)), path[::-1]])
