"""What damage does to a lattice."""

from dataclasses import dataclass

import numba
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
        shapely.buffer(shapely.linestrings(line_m), crack.width_m / 2, cap_style="flat")
        for crack, line_m in zip(damage.cracks, lines_m, strict=True)
    ]
    alive, whole = np.ones(len(lattice.nodes_m), dtype=bool), np.ones(len(lattice.bars), dtype=bool)
    for gap in gaps:
        near = in_box(lattice.nodes_m, shapely.bounds(gap).reshape(2, 2), 0.0)
        alive[near] &= ~shapely.contains_xy(gap, *lattice.nodes_m.take(near, axis=0).T)
    whole[lattice.bars_at(np.flatnonzero(~alive))] = False
    for line_m in lines_m:
        bars = lattice.bars_at(in_box(lattice.nodes_m, line_m, 2 * lattice.spacing_m))
        start_m, end_m = lattice.nodes_m.take(lattice.bars.take(bars, axis=0).T, axis=0)
        whole[bars[crosses(start_m, end_m, line_m)]] = False
    # A particle left in no whole triangle would swing on its last bars at a low, false note.
    lost, left = _losses(whole, lattice.flanks, lattice.triangles, lattice.triangles_at_node)
    loose = np.flatnonzero(left == 0)
    alive[loose] = whole[lattice.bars_at(loose)] = False
    return Cut(alive, whole, np.flatnonzero(lost), lines_m)


@numba.njit(cache=True)
def _losses(
    whole: BoolArray, flanks: IntArray, triangles: IntArray, triangles_at_node: IntArray
) -> tuple[BoolArray, IntArray]:
    """Whether each triangle lost a bar, and how many whole ones each node is left in."""
    lost, left = np.zeros(len(triangles), dtype=np.bool_), triangles_at_node.copy()
    for bar in range(len(whole)):
        if not whole[bar]:
            for triangle in flanks[bar]:
                if triangle >= 0 and not lost[triangle]:
                    lost[triangle] = True
                    for corner in triangles[triangle]:
                        left[corner] -= 1
    return lost, left


@numba.njit(cache=True)
def crosses(start_m: FloatArray, end_m: FloatArray, line_m: FloatArray) -> BoolArray:
    """Whether each segment, given by its ends [segment, (x, y)], crosses a polyline.

    A point exactly on the line counts as lying to its right, so nothing slips through a particle.
    """
    crossed = np.zeros(len(start_m), dtype=np.bool_)
    for k in range(len(line_m) - 1):
        c, d = complex(line_m[k, 0], line_m[k, 1]), complex(line_m[k + 1, 0], line_m[k + 1, 1])
        for i in range(len(crossed)):
            a, b = complex(start_m[i, 0], start_m[i, 1]), complex(end_m[i, 0], end_m[i, 1])
            straddles = _is_left(a, c, d) != _is_left(b, c, d)
            crossed[i] |= straddles and _is_left(c, a, b) != _is_left(d, a, b)
    return crossed


@numba.njit(cache=True)
def _is_left(point: complex, start: complex, end: complex) -> bool:
    along, across = end - start, point - start
    return along.real * across.imag > along.imag * across.real


@numba.njit(cache=True)
def in_box(nodes_m: FloatArray, points_m: FloatArray, margin_m: float) -> IntArray:
    """The nodes within a margin of the points' bounding box."""
    left, right = points_m[:, 0].min() - margin_m, points_m[:, 0].max() + margin_m
    bottom, top = points_m[:, 1].min() - margin_m, points_m[:, 1].max() + margin_m
    inside, count = np.empty(len(nodes_m), dtype=np.int64), 0
    for node in range(len(nodes_m)):
        if bottom <= nodes_m[node, 1] <= top and left <= nodes_m[node, 0] <= right:
            inside[count] = node
            count += 1
    return inside[:count]


def _through_the_edge(crack: Crack, specimen: Specimen, spacing_m: float) -> FloatArray:
    """The centre line, drawn on where it ends at the edge, so that it cuts the last bar too."""
    line_m = np.array(crack.points_m, dtype=float)
    gaps_m = np.asarray(shapely.distance(specimen.region.boundary, shapely.points(line_m[[0, -1]])))
    for tip, before in ((0, 1), (-1, -2)):
        step_m = line_m[tip] - line_m[before]
        if gaps_m[tip] <= specimen.edge_tolerance_m and step_m.any():
            end_m = line_m[tip] + step_m * spacing_m / np.linalg.norm(step_m)
            line_m[tip] = _short_of_the_far_side(line_m[tip], end_m, specimen.region)
    return line_m


def _short_of_the_far_side(
    tip_m: FloatArray, end_m: FloatArray, region: shapely.Polygon
) -> FloatArray:
    """`end_m`, or the middle of a narrow hole or slot that lies on the way there."""
    gap = shapely.LineString([tip_m, end_m]).difference(region)
    if gap.is_empty or not shapely.contains_xy(region, *end_m):
        return end_m
    return np.asarray(shapely.get_coordinates(gap)[:2].mean(axis=0))
