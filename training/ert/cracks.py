"""Cracks in linear triangles: each link that a crack crosses is cut.

No path of links is left across a crack, however it lies on the mesh. Two corrections keep the
mesh's spacing out of the result: the crack's tips are drawn back, and the sheet that lies along
the crack keeps its conductance.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from numba import njit

from app.arrays import FloatArray, IntArray
from training.damage import Crack
from training.ert.elements import linear_links
from training.mesh import SIDES, Mesh

# A row of cut links acts as a slit that is longer by this many spacings at each tip. The figure
# comes from the exact dipole of a slit in a uniform field.
_TIP_EXCESS = 0.3
# An end on the edge is carried this many spacings beyond it, past the chord of a curved edge.
_OVERSHOOT = 0.25
_JUST_PAST = 1e-4
# A link that lies nearly square to a crack can't carry the current along it.
_LEAST_COSINE_SQUARED = 0.25


class CrackCutter:
    """Cuts cracks into one mesh of a region."""

    def __init__(self, mesh: Mesh, region: shapely.Polygon) -> None:
        self.spacing_m = float(np.sqrt(4 / np.sqrt(3) * mesh.areas_m2.mean()))
        self._mesh = mesh
        self._links = linear_links(mesh)
        corners_m = mesh.nodes_m.T.take(mesh.triangles.T, axis=1)
        self._boxes_m = np.vstack([corners_m.min(axis=1), corners_m.max(axis=1)])
        self._interior = region.buffer(-0.01 * self.spacing_m)
        triangle, side = mesh.boundary_sides.T
        sides_m = mesh.nodes_m[mesh.triangles[triangle[:, None], SIDES[side]]]
        self._meshed = shapely.build_area(shapely.multilinestrings(sides_m))
        shapely.prepare([self._interior, self._meshed])

    def cut(self, cracks: Sequence[Crack]) -> tuple[FloatArray, IntArray]:
        """The links over the sheet's conductance, [triangle, side], and the triangles changed."""
        mesh, links = self._mesh, self._links.copy()
        cut_sides = np.zeros(len(links), dtype=np.uint8)
        for crack in cracks:
            points_m = np.ascontiguousarray(crack.points_m, dtype=float)
            is_tip = shapely.contains_xy(self._interior, points_m[[0, -1]])
            growth_m = np.where(is_tip, -_TIP_EXCESS, _OVERSHOOT) * self.spacing_m
            line_m = _with_ends_moved(points_m, growth_m[0], growth_m[1])
            for end in (0, -1):
                if not is_tip[end] and shapely.contains_xy(self._meshed, *line_m[end]):
                    line_m = self._led_out(line_m, end, points_m[end])
            width_m = float(crack.width_m)
            _cut(mesh.nodes_m, mesh.triangles, self._boxes_m, line_m, width_m, cut_sides, links)
        return links, np.flatnonzero(cut_sides != 0)

    def _led_out(self, line_m: FloatArray, end: int, root_m: FloatArray) -> FloatArray:
        """The line with this end taken from its root straight to the mesh's edge.

        A mesh's chords cut across a hole's curve. A crack that meets it aslant may stay short of
        the chord when it is carried on, and one at a very small hole may be carried right across.
        """
        way = shapely.shortest_line(shapely.Point(root_m), self._meshed.boundary)
        edge_m = shapely.get_coordinates(way)[1]
        around_m = edge_m + _JUST_PAST * self.spacing_m * np.vstack([np.eye(2), -np.eye(2)])
        outside_m = around_m[np.argmax(shapely.distance(self._meshed, shapely.points(around_m)))]
        if end == 0:
            return np.vstack([outside_m, root_m, line_m[1:]])
        return np.vstack([line_m[:-1], root_m, outside_m])


@njit(cache=True)
def _with_ends_moved(points_m: FloatArray, first_m: float, last_m: float) -> FloatArray:
    """A polyline grown by these lengths at its ends. An end gives up at most a quarter of it."""
    along_m = np.zeros(len(points_m))
    for point in range(1, len(points_m)):
        dx = points_m[point, 0] - points_m[point - 1, 0]
        dy = points_m[point, 1] - points_m[point - 1, 1]
        along_m[point] = along_m[point - 1] + np.hypot(dx, dy)
    length_m = along_m[-1]
    start_m, stop_m = min(-first_m, length_m / 4), max(length_m + last_m, 3 * length_m / 4)
    moved_m = points_m.copy()
    for point in range(1, len(points_m)):
        before_m, after_m = along_m[point - 1], along_m[point]
        if after_m == before_m:
            continue
        for axis in range(2):
            origin_m = points_m[point - 1, axis]
            slope = (points_m[point, axis] - origin_m) / (after_m - before_m)
            if before_m <= max(start_m, 0.0):
                moved_m[:point, axis] = origin_m + slope * (start_m - before_m)
            if before_m < min(stop_m, length_m) <= after_m:
                moved_m[point:, axis] = origin_m + slope * (stop_m - before_m)
    return moved_m


@njit(cache=True)
def _cut(
    nodes_m: FloatArray,
    triangles: IntArray,
    boxes_m: FloatArray,
    line_m: FloatArray,
    width_m: float,
    cut_sides: IntArray,
    links: FloatArray,
) -> None:
    """Sets a bit of `cut_sides` for each side that the line crosses, and changes `links`."""
    near = _overlapping(boxes_m, line_m, np.arange(len(triangles)))
    for point in range(len(line_m) - 1):
        segment_m = line_m[point : point + 2]
        for triangle in _overlapping(boxes_m, segment_m, near):
            corners, crossed = triangles[triangle], 0
            for side in range(3):
                # Both triangles at an edge must round alike, so its ends go in one order.
                first, second = corners[side], corners[(side + 1) % 3]
                if _crosses(segment_m, nodes_m, min(first, second), max(first, second)):
                    crossed |= 1 << side
            if crossed:
                cut_sides[triangle] |= crossed
                _relink(nodes_m, corners, cut_sides[triangle], segment_m, width_m, links[triangle])


@njit(cache=True)
def _overlapping(boxes_m: FloatArray, line_m: FloatArray, among: IntArray) -> IntArray:
    """Those whose box, [(left, bottom, right, top), triangle], meets the line's."""
    left, right = line_m[:, 0].min(), line_m[:, 0].max()
    bottom, top = line_m[:, 1].min(), line_m[:, 1].max()
    found, count = np.empty_like(among), 0
    for at in among:
        found[count] = at
        across = (boxes_m[0, at] <= right) & (boxes_m[2, at] >= left)
        count += across & (boxes_m[1, at] <= top) & (boxes_m[3, at] >= bottom)
    return found[:count]


@njit(cache=True)
def _crosses(segment_m: FloatArray, nodes_m: FloatArray, first: int, second: int) -> bool:
    a, b = complex(segment_m[0, 0], segment_m[0, 1]), complex(segment_m[1, 0], segment_m[1, 1])
    p = complex(nodes_m[first, 0], nodes_m[first, 1])
    q = complex(nodes_m[second, 0], nodes_m[second, 1])
    return _is_left(a, b, p) != _is_left(a, b, q) and _is_left(p, q, a) != _is_left(p, q, b)


@njit(cache=True)
def _is_left(start: complex, end: complex, point: complex) -> bool:
    return ((end - start).conjugate() * (point - start)).imag > 0


@njit(cache=True)
def _relink(
    nodes_m: FloatArray,
    corners: IntArray,
    cut_sides: int,
    segment_m: FloatArray,
    width_m: float,
    links: FloatArray,
) -> None:
    """A triangle's links once these sides are cut.

    Where one link is left, it takes the triangle's energy in a field along the crack: its
    conductance is the area over the square of its length along the crack. The crack's own width
    comes off the band of crossed triangles, whose mean width is a perimeter over π.
    """
    for side in range(3):
        # A negative link is only sound beside the other two.
        links[side] = 0.0 if cut_sides >> side & 1 else max(links[side], 0.0)
        if cut_sides == 7 - (1 << side):
            i, j, k = corners[side], corners[(side + 1) % 3], corners[(side + 2) % 3]
            left = complex(nodes_m[j, 0] - nodes_m[i, 0], nodes_m[j, 1] - nodes_m[i, 1])
            other = complex(nodes_m[k, 0] - nodes_m[i, 0], nodes_m[k, 1] - nodes_m[i, 1])
            along = complex(segment_m[1, 0] - segment_m[0, 0], segment_m[1, 1] - segment_m[0, 1])
            cosine = (left.conjugate() * along).real / abs(left * along)
            band_m = (abs(left) + abs(other) + abs(other - left)) / np.pi
            area_m2 = (left.conjugate() * other).imag / 2 * max(0.0, 1 - width_m / band_m)
            links[side] = area_m2 / (abs(left) ** 2 * max(cosine**2, _LEAST_COSINE_SQUARED))
