"""What damage does to a lattice."""

from dataclasses import dataclass

import numpy as np
import shapely

from app.arrays import BoolArray, FloatArray, IntArray
from app.rigs.specimen import Specimen
from training.damage import Crack, Damage
from training.wave.lattice import Lattice


@dataclass(frozen=True)
class Cut:
    alive: BoolArray
    """The particles that remain, [node]."""
    whole: BoolArray
    """The bars that hold, [bar]."""
    broken: IntArray
    """The triangles that lost a bar."""
    lines_m: tuple[FloatArray, ...]
    """The cracks' centre lines, each [point, (x, y)]."""


def cut_lattice(lattice: Lattice, specimen: Specimen, damage: Damage) -> Cut:
    """Removes the particles in voids and cracks, and cuts every bar that a crack crosses."""
    lines_m = tuple(_through_the_edge(c, specimen, lattice.spacing_m) for c in damage.cracks)
    gaps = [shapely.Polygon(area.outline_m) for area in damage.areas] + [
        shapely.LineString(line_m).buffer(crack.width_m / 2, cap_style="flat")
        for crack, line_m in zip(damage.cracks, lines_m, strict=True)
    ]
    alive, whole = np.ones(len(lattice.nodes_m), dtype=bool), np.ones(len(lattice.bars), dtype=bool)
    for gap in gaps:
        near = np.flatnonzero(in_box(lattice.nodes_m, np.reshape(gap.bounds, (2, 2)), 0.0))
        alive[near] &= ~shapely.contains_xy(gap, *lattice.nodes_m[near].T)
    whole[lattice.bars_at(np.flatnonzero(~alive))] = False
    for line_m in lines_m:
        bars = lattice.bars_at(
            np.flatnonzero(in_box(lattice.nodes_m, line_m, 2 * lattice.spacing_m))
        )
        start_m, end_m = lattice.nodes_m[lattice.bars[bars].T]
        whole[bars[crosses(start_m, end_m, line_m)]] = False
    # A particle left in no whole triangle would swing on its last bars at a low, false note.
    flanks = lattice.flanks[np.flatnonzero(~whole)]
    broken = np.unique(flanks[flanks >= 0])
    corners, losses = np.unique(lattice.triangles[broken], return_counts=True)
    loose = corners[losses == lattice.triangles_at_node[corners]]
    alive[loose] = whole[lattice.bars_at(loose)] = False
    return Cut(alive, whole, broken, lines_m)


def crosses(start_m: FloatArray, end_m: FloatArray, line_m: FloatArray) -> BoolArray:
    """Whether each segment, given by its ends [..., (x, y)], crosses a polyline.

    A point exactly on the line counts as lying to its right, so nothing slips through a particle.
    """
    a, b = start_m[..., None, :], end_m[..., None, :]
    c, d = line_m[:-1], line_m[1:]
    straddles = _is_left(a, c, d) != _is_left(b, c, d)
    return np.asarray((straddles & (_is_left(c, a, b) != _is_left(d, a, b))).any(axis=-1))


def _is_left(point: FloatArray, start: FloatArray, end: FloatArray) -> BoolArray:
    along, across = end - start, point - start
    return along[..., 0] * across[..., 1] > along[..., 1] * across[..., 0]


def in_box(nodes_m: FloatArray, points_m: FloatArray, margin_m: float) -> BoolArray:
    """The nodes within a margin of the points' bounding box."""
    (left, bottom), (right, top) = points_m.min(axis=0) - margin_m, points_m.max(axis=0) + margin_m
    x, y = nodes_m.T
    return np.asarray((left <= x) & (x <= right) & (bottom <= y) & (y <= top))


def _through_the_edge(crack: Crack, specimen: Specimen, spacing_m: float) -> FloatArray:
    """The centre line, drawn on where it ends at the edge, so that it cuts the last bar too."""
    line_m = np.array(crack.points_m, dtype=float)
    for tip, before in ((0, 1), (-1, -2)):
        step_m = line_m[tip] - line_m[before]
        gap_m = specimen.region.boundary.distance(shapely.Point(line_m[tip]))
        if gap_m <= specimen.edge_tolerance_m and step_m.any():
            line_m[tip] += step_m * spacing_m / np.linalg.norm(step_m)
    return line_m
