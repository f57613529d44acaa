"""Traces cracks, as polylines, along the ridges of a probability map."""

import numpy as np
import shapely
from scipy import ndimage

from app.arrays import FloatArray
from app.inference.assessment import Crack
from app.inference.bundle import Tracing
from app.inference.crack_lines import Ridge, straight_line, winding_line
from app.rigs import Rig

_MOST_RIDGES = 16
# What a ridge pays, in probability, to step one cell sideways.
_TURN_COST = 0.05


def trace_cracks(
    probability: FloatArray, rig: Rig, tracing: Tracing, *, is_sure: bool = True
) -> list[Crack]:
    """A map's cracks, longest first. With `is_sure`, the likeliest at least."""
    is_straight = rig.damage.cracks is not None and rig.damage.cracks.step_m is None
    remaining = probability.astype(np.float32)
    cracks: list[Crack] = []
    for _ in range(_MOST_RIDGES):
        needs_one = is_sure and not cracks
        window = _around_peak(remaining, tracing, is_sure=needs_one)
        if window is None:
            break
        (across, across_gain), (upright, upright_gain) = (
            _best_ridge(p, tracing) for p in (remaining[window], remaining[window].T)
        )
        ridge = upright if upright_gain > across_gain else across
        chance = min(float(ridge.chance.max()), 1.0)
        if chance >= tracing.threshold or needs_one:
            points = straight_line(ridge) if is_straight else winding_line(ridge, tracing.threshold)
            points = points[:, ::-1] if ridge is upright else points
            lines = _in_the_material(np.add(points, (window[1].start, window[0].start)), rig)
            cracks += [_as_crack(line, chance, rig) for line in lines]
        ridge.patch[ridge.cells] = 0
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


def _best_ridge(patch: FloatArray, tracing: Tracing) -> tuple[Ridge, float]:
    """The path of greatest total gain that moves at most one row a column, and that gain."""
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
    return Ridge(patch, columns, rows, half), best


def _in_the_material(points: FloatArray, rig: Rig) -> list[shapely.LineString]:
    """The line through these places on the map, in parts where it crosses a hole or a notch."""
    grid, cell_m = rig.grid, rig.grid.cell_m.min()
    line = shapely.LineString(_to_the_edge(grid.origin_m + (points + 0.5) * grid.cell_m, rig))
    inside = line & rig.specimen.region
    if line.length - inside.length < cell_m:
        return [line]
    return [part for part in shapely.get_parts(inside) if part.length > cell_m / 2] or [line]


def _as_crack(whole: shapely.LineString, probability: float, rig: Rig) -> Crack:
    grid = rig.grid
    line = grid.simplified(whole)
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
