"""Triangulates a specimen with SciPy's Delaunay. Both simulators mesh through here.

Sample the edge with `sample_outline`, thin any interior points with `clear_of_edge`, and pass
both to `triangulate`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import Delaunay

from app.arrays import FloatArray, IntArray

SIDES = np.array([(0, 1), (1, 2), (2, 0)])
"""The corners that each side of a triangle joins."""

# A vertex that turns the outline by less than this is part of a curve, and needs no node.
_CORNER_RAD = np.radians(10)
# A curve gets a node each time it has turned this far, however small it is.
_CURVE_STEP_RAD = np.radians(20)
# A node within this share of the outline's length from the edge is on it.
_ON_EDGE = 1e-9
_MOST_SPLITS = 20


@dataclass(frozen=True)
class Mesh:
    nodes_m: FloatArray
    """Shape [node, (x, y)]."""
    triangles: IntArray
    """Shape [triangle, corner], counter-clockwise."""

    @cached_property
    def areas_m2(self) -> FloatArray:
        """Shape [triangle]."""
        x, y = self.nodes_m[:, 0][self.triangles.T], self.nodes_m[:, 1][self.triangles.T]
        return np.asarray(((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])) / 2)

    @cached_property
    def centroids_m(self) -> FloatArray:
        """Shape [triangle, (x, y)]."""
        return np.asarray(self.nodes_m.take(self.triangles.T, axis=0).mean(axis=0))

    @cached_property
    def side_keys(self) -> IntArray:
        """Shape [triangle, side]: a number that two sides share if they are the same edge."""
        return _edge_keys(self.triangles, self.triangles[:, SIDES[:, 1]], len(self.nodes_m))

    @cached_property
    def boundary_sides(self) -> IntArray:
        """Shape [edge, (triangle, side)]: the sides that belong to one triangle only."""
        keys = self.side_keys.ravel()
        order = np.argsort(keys)
        differs = np.diff(keys[order], prepend=-1, append=-1) != 0
        return np.column_stack(np.divmod(np.sort(order[differs[:-1] & differs[1:]]), 3))


def rings_of(region: shapely.Polygon) -> list[shapely.LinearRing]:
    """The outline, then each hole's."""
    return [region.exterior, *region.interiors]


def locate_on_edge(region: shapely.Polygon, points_m: FloatArray) -> tuple[IntArray, FloatArray]:
    """For each point, the nearest of `rings_of(region)` and the distance along it in metres."""
    rings, points = np.array(rings_of(region)), shapely.points(points_m)
    nearest = shapely.distance(rings[:, None], points).argmin(axis=0)
    return nearest, np.asarray(shapely.line_locate_point(rings[nearest], points))


def points_along(ring: shapely.LinearRing, along_m: FloatArray) -> FloatArray:
    """The points, [point, (x, y)], at these distances round a ring. Distances wrap."""
    vertices_m = shapely.get_coordinates(ring)
    reach_m = np.append(0, np.cumsum(np.hypot(*np.diff(vertices_m, axis=0).T)))
    return np.column_stack([np.interp(along_m % reach_m[-1], reach_m, v) for v in vertices_m.T])


def sample_outline(
    region: shapely.Polygon, spacing_m: float, required_m: FloatArray | None = None
) -> FloatArray:
    """Points about `spacing_m` apart on the outline and on each hole's, [point, (x, y)].

    They include every corner, and the point of the edge nearest to each of `required_m`.
    """
    ring_of, along_m = locate_on_edge(
        region, np.empty((0, 2)) if required_m is None else required_m
    )
    rings = enumerate(rings_of(region))
    return np.vstack([_sample_ring(ring, spacing_m, along_m[ring_of == i]) for i, ring in rings])


def clear_of_edge(region: shapely.Polygon, points_m: FloatArray, clearance_m: float) -> FloatArray:
    """The points that lie inside the region by more than `clearance_m`.

    Half the outline's spacing is enough to keep the outline's edges in the triangulation.
    """
    return points_m[shapely.contains_xy(region.buffer(-clearance_m), *points_m.T)]


def triangulate(region: shapely.Polygon, nodes_m: FloatArray) -> Mesh:
    """Delaunay triangles of nodes that sample the region's edge and interior.

    The nodes keep their numbers. Where Delaunay misses a stretch of the edge, a node is added in
    the middle of it, after the others.
    """
    for _ in range(_MOST_SPLITS):
        loops = _edge_loops(region, nodes_m)
        mesh = Mesh(nodes_m, _delaunay(nodes_m))
        starts, ends = np.concatenate(loops), np.concatenate([np.roll(k, -1) for k in loops])
        missing = ~np.isin(_edge_keys(starts, ends, len(nodes_m)), _keys_among(mesh, starts))
        if not missing.any():
            sampled = shapely.Polygon(nodes_m[loops[0]], [nodes_m[loop] for loop in loops[1:]])
            return Mesh(nodes_m, mesh.triangles[shapely.contains_xy(sampled, *mesh.centroids_m.T)])
        middles = shapely.points((nodes_m[starts[missing]] + nodes_m[ends[missing]]) / 2)
        on_edge_m = shapely.get_coordinates(shapely.shortest_line(region.boundary, middles))[::2]
        nodes_m = np.vstack([nodes_m, on_edge_m])
    raise ValueError("the edge can't be meshed: two nodes coincide, or it all but touches itself")


def _sample_ring(ring: shapely.LinearRing, spacing_m: float, required_m: FloatArray) -> FloatArray:
    steps_m = np.diff(shapely.get_coordinates(shapely.remove_repeated_points(ring)), axis=0)
    steps = steps_m[:, 0] + 1j * steps_m[:, 1]
    vertex_m = np.cumsum(np.abs(steps)) - np.abs(steps)
    turn_rad = np.abs(np.angle(steps / np.roll(steps, 1)))
    is_corner = turn_rad >= _CORNER_RAD

    stops_m = vertex_m[is_corner]
    for along_m in required_m:
        apart_m = np.abs(stops_m - along_m)
        # A thousandth of a spacing from another stop, a point would only add a sliver.
        if (np.minimum(apart_m, ring.length - apart_m) > 1e-3 * spacing_m).all():
            stops_m = np.append(stops_m, along_m)
    stops_m = np.sort(stops_m) if len(stops_m) else np.zeros(1)
    stops_m = np.append(stops_m, stops_m[0] + ring.length)

    turned_rad = np.cumsum(np.tile(np.where(is_corner, 0, turn_rad), 2))
    last_vertex = np.searchsorted(np.append(vertex_m, vertex_m + ring.length), stops_m, "right") - 1
    pieces = np.maximum(
        np.diff(stops_m) / spacing_m, np.diff(turned_rad[last_vertex]) / _CURVE_STEP_RAD
    )
    first = np.append(0, np.cumsum(pieces.round().clip(1)))
    return points_along(ring, np.interp(np.arange(first[-1]), first, stops_m))


def _edge_loops(region: shapely.Polygon, nodes_m: FloatArray) -> list[IntArray]:
    """The nodes on each ring, in order round it."""
    interior = region.buffer(-_ON_EDGE * region.length, join_style="mitre")
    on_edge = np.flatnonzero(~shapely.contains_xy(interior, *nodes_m.T))
    ring_of, along_m = locate_on_edge(region, nodes_m[on_edge])
    order = np.argsort(along_m)
    loops = [on_edge[order][ring_of[order] == index] for index in range(len(rings_of(region)))]
    if min(map(len, loops)) < 3:
        raise ValueError("the outline and each hole need at least three nodes on them")
    return loops


def _delaunay(nodes_m: FloatArray) -> IntArray:
    # Four far points keep the edge off the convex hull, where rounding turns a straight
    # run of nodes into triangles of no area.
    scaled = (nodes_m - nodes_m.mean(axis=0)) / np.ptp(nodes_m, axis=0).max()
    triangles = Delaunay(np.vstack([scaled, [(-3, -3), (3, -3), (3, 3), (-3, 3)]])).simplices
    return np.asarray(triangles[(triangles < len(nodes_m)).all(axis=1)], dtype=np.int64)


def _keys_among(mesh: Mesh, nodes: IntArray) -> IntArray:
    """The keys of the sides that start at one of the nodes."""
    return mesh.side_keys[np.isin(mesh.triangles, nodes, kind="table")]


def _edge_keys(starts: IntArray, ends: IntArray, node_count: int) -> IntArray:
    return np.minimum(starts, ends).astype(np.int64) * node_count + np.maximum(starts, ends)
