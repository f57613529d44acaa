"""The share of each triangle that an area covers."""

import numpy as np
from numba import njit

from app.arrays import FloatArray, IntArray
from training.mesh import Mesh


class AreaCover:
    """Lays areas on one mesh."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        corners_m = (mesh.nodes_m[:, 0] + 1j * mesh.nodes_m[:, 1])[mesh.triangles]
        self._longest_side_m = float(np.abs(corners_m - np.roll(corners_m, 1, axis=1)).max())

    def shares(self, outline_m: FloatArray) -> FloatArray:
        """Shape [triangle], with the distance to the outline taken as linear in each."""
        outline_m = np.ascontiguousarray(outline_m, dtype=float)
        depth_m = _depths_m(self._mesh.nodes_m, outline_m, self._longest_side_m)
        return _shares(self._mesh.triangles, depth_m)


@njit(cache=True, error_model="numpy", fastmath=True)
def _depths_m(nodes_m: FloatArray, outline_m: FloatArray, reach_m: float) -> FloatArray:
    """Each node's distance inside a polygon. Nodes beyond `reach_m` of its box get −reach."""
    left, right = outline_m[:, 0].min() - reach_m, outline_m[:, 0].max() + reach_m
    bottom, top = outline_m[:, 1].min() - reach_m, outline_m[:, 1].max() + reach_m
    near, count = np.empty(len(nodes_m), dtype=np.int64), 0
    x, y = np.empty(len(nodes_m)), np.empty(len(nodes_m))
    for node in range(len(nodes_m)):
        near[count], x[count], y[count] = node, nodes_m[node, 0], nodes_m[node, 1]
        count += (left < x[count]) & (x[count] < right) & (bottom < y[count]) & (y[count] < top)

    nearest_m2, sign = (
        np.full(count, (right - left) ** 2 + (top - bottom) ** 2),
        np.full(count, -1.0),
    )
    for point in range(len(outline_m)):
        x0, y0 = outline_m[point - 1, 0], outline_m[point - 1, 1]
        x1, y1 = outline_m[point, 0], outline_m[point, 1]
        dx, dy = x1 - x0, y1 - y0
        if dx == 0 and dy == 0:
            continue
        for at in range(count):
            px, py = x[at] - x0, y[at] - y0
            share = min(max((px * dx + py * dy) / (dx * dx + dy * dy), 0.0), 1.0)
            nearest_m2[at] = min(nearest_m2[at], (px - share * dx) ** 2 + (py - share * dy) ** 2)
            # A ray to the right crosses the outline an odd number of times from inside.
            crosses = ((y0 > y[at]) != (y1 > y[at])) & ((px * dy < py * dx) == (dy > 0))
            sign[at] = -sign[at] if crosses else sign[at]

    depth_m = np.full(len(nodes_m), -reach_m)
    for at in range(count):
        depth_m[near[at]] = sign[at] * np.sqrt(nearest_m2[at])
    return depth_m


@njit(cache=True)
def _shares(triangles: IntArray, depth_m: FloatArray) -> FloatArray:
    shares = np.zeros(len(triangles))
    for at in range(len(triangles)):
        a, b, c = depth_m[triangles[at, 0]], depth_m[triangles[at, 1]], depth_m[triangles[at, 2]]
        high = max(a, b, c)
        if high <= 0:
            continue
        low, middle = min(a, b, c), max(min(a, b), min(max(a, b), c))
        if low >= 0:
            shares[at] = 1
        elif middle > 0:
            shares[at] = 1 - low**2 / ((middle - low) * (high - low))
        else:
            shares[at] = high**2 / ((high - middle) * (high - low))
    return shares
