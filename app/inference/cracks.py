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

MOST_CRACKS = 16
# What a ridge pays, in probability, to step one cell sideways.
_TURN_COST = 0.05
# A crack is also reported where it is this share of the threshold, if it is the map's best guess.
_BEST_GUESS_SHARE = 0.5


@dataclass(frozen=True)
class _Ridge:
    """A crack on a map that it crosses from column to column."""

    points: FloatArray
    """[point, (column, row)], in cells from the centre of the first."""
    probability: float
    cells: tuple[IntArray, IntArray]


def trace_cracks(probability: FloatArray, rig: Rig, tracing: Tracing) -> list[Crack]:
    """The cracks of a map that is known to have one, longest first."""
    is_straight = rig.damage.cracks is not None and rig.damage.cracks.step_m is None
    remaining = probability.astype(np.float32)
    cracks: list[Crack] = []
    while len(cracks) < MOST_CRACKS:
        found = _strongest(remaining, tracing, is_straight=is_straight, is_sure=not cracks)
        if found is None:
            break
        points, chance = found
        cracks.append(_as_crack(points, chance, rig))
    return sorted(cracks, key=lambda crack: -crack.length_m)


def _strongest(
    remaining: FloatArray, tracing: Tracing, *, is_straight: bool, is_sure: bool
) -> tuple[FloatArray, float] | None:
    """The strongest ridge's points and probability. Its cells are erased from `remaining`."""
    half = tracing.half_width_cells
    window = _around_peak(remaining, tracing, is_sure=is_sure)
    if window is None:
        return None
    patch = remaining[window]
    is_upright = _spread(patch.sum(axis=1)) > _spread(patch.sum(axis=0))
    view = patch.T if is_upright else patch
    ridge = _follow(view, half, tracing.threshold, is_straight=is_straight)
    view[ridge.cells] = 0
    points = ridge.points[:, ::-1] if is_upright else ridge.points
    return np.add(points, (window[1].start, window[0].start)), ridge.probability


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


def _spread(weights: FloatArray) -> float:
    place = np.arange(len(weights))
    shares = weights / max(float(weights.sum()), 1e-30)
    return float(shares @ place**2 - (shares @ place) ** 2)


def _follow(patch: FloatArray, half: int, threshold: float, *, is_straight: bool) -> _Ridge:
    offsets = np.arange(-half, half + 1)
    crest = ndimage.correlate1d(patch, 1 - np.abs(offsets) / (half + 1), axis=0, mode="constant")
    level = min(threshold, _BEST_GUESS_SHARE * float(crest.max()))
    columns, rows = _best_path(crest - level / 2)
    band = rows[:, None] + offsets
    cells = band.clip(0, len(patch) - 1), columns[:, None]
    across = patch[cells] * (band == cells[0]) + 1e-12
    mass = across.sum(axis=1)
    centre = np.vecdot(across, band) / mass
    if is_straight and len(columns) > 1:
        centre = np.polyval(np.polyfit(columns, centre, 1, w=mass), columns)
    # A slanting line passes through more cells of each column.
    slant = abs(centre[-1] - centre[0]) / max(len(columns) - 1, 1)
    chance = mass / (1 + min(slant, 1))
    first, last = _extent(chance, min(threshold, 0.7 * float(chance.max())))
    stations = np.r_[first, np.arange(np.floor(first) + 1, last), last]
    if is_straight:
        stations = stations[[0, -1]]
    inner = np.interp(stations, np.arange(len(columns)), centre)
    if is_straight and len(columns) > 1:  # The line goes on to the ends, past the last centres.
        inner = centre[0] + stations * (centre[1] - centre[0])
    points = np.column_stack([columns[0] + stations, inner])
    kept = chance[round(first + 0.01) : round(last - 0.01) + 1]
    return _Ridge(points, float(min(np.quantile(kept, 0.75), 1)), cells)


def _best_path(gain: FloatArray) -> tuple[IntArray, IntArray]:
    """Columns and rows of the path of greatest total gain that moves a row at most a column."""
    rows, columns = gain.shape
    total = np.zeros((columns + 1, rows + 2), np.float32)
    for column, here in enumerate(gain.T):
        before = total[column]
        aside = np.maximum(before[:-2], before[2:]) - _TURN_COST
        total[column + 1, 1:-1] = here + np.maximum(np.maximum(aside, before[1:-1]), 0)
    inner = total[1:, 1:-1]
    column, row = (int(index) for index in np.unravel_index(inner.argmax(), inner.shape))
    path = [(column, row)]
    while column > 0:
        options = total[column, row : row + 3] - (_TURN_COST, 0, _TURN_COST)
        if options.max() <= 0:
            break
        column, row = column - 1, row + int(options.argmax()) - 1
        path.append((column, row))
    path_columns, path_rows = np.array(path[::-1]).T
    return path_columns, path_rows


def _extent(chance: FloatArray, level: float) -> tuple[float, float]:
    """Where the chance first and last passes the level, within the outermost cells above it."""
    above = np.flatnonzero(chance >= level)
    padded = np.r_[0, chance, 0]

    def reach(index: int, outwards: int) -> float:
        if not 0 <= index + outwards < len(chance) and chance[index] > 0.9:
            return 0.5 - 1e-3
        inside, outside = min(padded[index + 1], 1), padded[index + 1 + outwards]
        # A tip that is sure of its cell lies, on average, at that cell's centre.
        return float(np.clip(inside + outside - 1, -0.25, 0.45))

    first, last = above[0] - reach(above[0], -1), above[-1] + reach(above[-1], 1)
    middle = (first + last) / 2
    return min(first, middle - 0.2), max(last, middle + 0.2)


def _as_crack(points: FloatArray, probability: float, rig: Rig) -> Crack:
    grid = rig.grid
    line_m = grid.origin_m + (points + 0.5) * grid.cell_m
    line_m = line_m.clip(*np.reshape(grid.region.bounds, (2, 2)))
    # A tenth of a cell is finer than the map can tell, and spares the reply most of the points.
    line = shapely.LineString(line_m).simplify(0.1 * grid.cell_m.min())
    digits = 3 - int(np.floor(np.log10(grid.cell_m.min())))
    return Crack(
        points_m=shapely.get_coordinates(line).round(digits).tolist(),
        length_m=round(line.length, digits),
        probability=round(probability, 4),
    )
