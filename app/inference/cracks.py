"""Traces cracks, as polylines, along the ridges of a probability map.

Doubt about where a crack lies spreads its probability sideways without lessening the sum. So a
crack is followed by that sum across it, and placed at its centroid.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from app.arrays import FloatArray, IntArray
from app.inference.assessment import Crack
from app.inference.bundle import Tracing
from app.rigs import Rig

_MOST_RIDGES = 16
# What a ridge pays, in probability, to step one cell sideways.
_TURN_COST = 0.05


@dataclass(frozen=True)
class _Ridge:
    """A path that crosses a patch of the map from column to column."""

    patch: FloatArray
    columns: IntArray
    rows: IntArray
    gain: float


def trace_cracks(probability: FloatArray, rig: Rig, tracing: Tracing) -> list[Crack]:
    """The cracks of a map that is known to have one, longest first."""
    is_straight = rig.damage.cracks is not None and rig.damage.cracks.step_m is None
    remaining = probability.astype(np.float32)
    cracks: list[Crack] = []
    for _ in range(_MOST_RIDGES):
        window = _around_peak(remaining, tracing, is_sure=not cracks)
        if window is None:
            break
        across, upright = (
            _best_ridge(p, tracing) for p in (remaining[window], remaining[window].T)
        )
        ridge = upright if upright.gain > across.gain else across
        points, chance = _take_line(ridge, tracing, is_straight=is_straight)
        if chance >= tracing.threshold or not cracks:
            points = points[:, ::-1] if ridge is upright else points
            cracks.append(
                _as_crack(np.add(points, (window[1].start, window[0].start)), chance, rig)
            )
    return sorted(cracks, key=lambda crack: -crack.length_m)


def _around_peak(
    remaining: FloatArray, tracing: Tracing, *, is_sure: bool
) -> tuple[slice, slice] | None:
    """The box around the highest hill of the map, if it can hold a crack."""
    width = 2 * tracing.half_width_cells + 1
    # A ridge's sum across it, on average over as many cells along it.
    strength = ndimage.uniform_filter(remaining, width, mode="constant") * width
    peak = np.unravel_index(strength.argmax(), strength.shape)
    if strength[peak] < tracing.threshold and not is_sure:
        return None
    hills, _ = ndimage.label(strength >= 0.5 * min(tracing.threshold, strength[peak]))
    hill = hills == hills[peak]
    rows, columns = (np.flatnonzero(hill.any(axis=axis)) for axis in (1, 0))
    return slice(max(rows[0] - 1, 0), rows[-1] + 2), slice(max(columns[0] - 1, 0), columns[-1] + 2)


def _best_ridge(patch: FloatArray, tracing: Tracing) -> _Ridge:
    """The path of greatest total gain that moves at most one row a column."""
    half = tracing.half_width_cells
    tent = 1 - np.abs(np.arange(-half, half + 1)) / (half + 1)
    crest = ndimage.correlate1d(patch, tent, axis=0, mode="constant")
    gain = crest - 0.8 * min(tracing.threshold, 0.5 * float(crest.max())) + 1e-12
    total = np.zeros((gain.shape[1] + 1, gain.shape[0] + 2), np.float32)
    for column, here in enumerate(gain.T):
        before = total[column]
        aside = np.maximum(before[:-2], before[2:]) - _TURN_COST
        total[column + 1, 1:-1] = here + np.maximum(np.maximum(aside, before[1:-1]), 0)
    inner = total[1:, 1:-1]
    column, row = (int(index) for index in np.unravel_index(inner.argmax(), inner.shape))
    best, path = float(inner[column, row]), [(column, row)]
    while column > 0:
        low, straight, high = total[column, row : row + 3].tolist()
        earlier, turn = max((straight, 0), (low - _TURN_COST, -1), (high - _TURN_COST, 1))
        if earlier <= 0:
            break
        column, row = column - 1, row + turn
        path.append((column, row))
    columns, rows = np.array(path[::-1]).T
    return _Ridge(patch, columns, rows, best)


def _take_line(ridge: _Ridge, tracing: Tracing, *, is_straight: bool) -> tuple[FloatArray, float]:
    """The ridge's [point, (column, row)] and probability. Its cells are erased from the map."""
    half, count = tracing.half_width_cells, len(ridge.columns)
    band = ridge.rows[:, None] + np.arange(-half, half + 1)
    cells = band.clip(0, len(ridge.patch) - 1), ridge.columns[:, None]
    across = ridge.patch[cells] * (band == cells[0]) + 1e-12
    ridge.patch[cells] = 0
    mass, steps = across.sum(axis=1), np.arange(count)
    weights = across**2  # Squared, so that a neighbouring crack pulls the centroid less.
    centre = np.vecdot(weights, band) / weights.sum(axis=1)
    slope, start = np.polyfit(steps, centre, 1, w=mass) if count > 1 else (0.0, centre[0])
    # A slanting line passes through more cells of each column.
    chance = mass / (1 + 0.5 * min(abs(slope), 1))
    first, last = _extent(chance, min(tracing.threshold, 0.7 * float(chance.max())))
    if is_straight:
        stations = np.array([first, last])
        rows = start + slope * stations
    else:
        stations = np.r_[first, np.arange(np.floor(first) + 1, last), last]
        rows = np.interp(stations, steps, centre) + slope * (stations - stations.clip(0, count - 1))
    return np.column_stack([ridge.columns[0] + stations, rows]), min(float(chance.max()), 1.0)


def _extent(chance: FloatArray, level: float) -> tuple[float, float]:
    """Where the crack starts and ends, within the outermost columns whose chance is above level."""
    above = np.flatnonzero(chance >= level)
    padded = np.r_[0, chance, 0].clip(max=1)
    # A tip that is sure of its column, and of no more, lies near that column's centre.
    back, on = (
        float(np.clip(padded[end + 1] + padded[end + 1 + outwards] - 0.8, -0.25, 0.45))
        for end, outwards in ((above[0], -1), (above[-1], 1))
    )
    first, last = above[0] - back, above[-1] + on
    middle = (first + last) / 2
    return min(first, middle - 0.2), max(last, middle + 0.2)


def _as_crack(points: FloatArray, probability: float, rig: Rig) -> Crack:
    grid = rig.grid
    line_m = _to_the_edge(grid.origin_m + (points + 0.5) * grid.cell_m, rig)
    line = grid.simplified(shapely.LineString(line_m))
    return Crack(
        points_m=grid.rounded(shapely.get_coordinates(line)).tolist(),
        length_m=grid.rounded(np.array(line.length)).item(),
        probability=round(probability, 4),
    )


def _to_the_edge(line_m: FloatArray, rig: Rig) -> FloatArray:
    """A tip in a cell at the specimen's edge is taken to reach it, which is the worse case."""
    region, reach_m = rig.specimen.region, 0.75 * rig.grid.cell_m.min()
    line_m = line_m.clip(*np.reshape(region.bounds, (2, 2)))
    for tip, inner in ((0, 1), (-1, -2)):
        heading = line_m[tip] - line_m[inner]
        beyond_m = line_m[tip] + reach_m * heading / max(np.hypot(*heading), 1e-30)
        if not shapely.contains_xy(region, *beyond_m):
            gap = shapely.shortest_line(region.boundary, shapely.Point(line_m[tip]))
            line_m[tip] = shapely.get_coordinates(gap)[0]
    return np.asarray(line_m)
