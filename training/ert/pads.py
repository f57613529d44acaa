"""The mesh at electrodes that lie inside a specimen. Each is a round pad on the sheet's face."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from app.arrays import FloatArray, IntArray
from training.mesh import Mesh

# Round a small pad, rings of so many nodes widen by this factor until they meet the lattice.
_RING_NODES, _RING_GROWTH = 16, 1.4
# A node keeps this share of its own spacing from the edge, from the lattice and from other pads'.
_CLEARANCE = 0.55


@dataclass(frozen=True)
class Pads:
    centres_m: FloatArray
    """Shape [pad, (x, y)]."""
    radius_m: float

    def refine(
        self, region: shapely.Polygon, lattice_m: FloatArray, spacing_m: float
    ) -> FloatArray:
        """A mesh's inner nodes: the lattice, with rings of nodes in its place at each pad."""
        rings = list(self._rings(spacing_m))
        offsets_m = np.vstack([_circle(radius_m, nodes) for radius_m, nodes in rings])
        radius_m = np.concatenate([np.full(n, r) for r, n in rings])
        room_m = _CLEARANCE * np.concatenate(
            [np.full(n, 2 * np.pi * r / n if r else rings[1][0] / 2) for r, n in rings]
        )
        points_m = self.centres_m[:, None] + offsets_m
        to_others_m = self._distances_m(points_m)
        to_others_m[np.arange(len(points_m)), :, np.arange(len(points_m))] = np.inf
        is_own = (radius_m <= self.radius_m) | (to_others_m.min(axis=-1) > radius_m + room_m)
        points = shapely.points(points_m)
        is_clear = region.contains(points) & ~shapely.dwithin(region.boundary, points, room_m)
        is_far = self._distances_m(lattice_m).min(axis=-1) > rings[-1][0] + _CLEARANCE * spacing_m
        return np.vstack([lattice_m[is_far], points_m[is_own & is_clear]])

    def covered(self, mesh: Mesh) -> IntArray:
        """Shape [triangle, (its number, its pad)]. A pad has at least the nearest one."""
        distances_m = self._distances_m(mesh.centroids_m)
        return np.argwhere(distances_m <= np.maximum(self.radius_m, distances_m.min(axis=0)))

    def _rings(self, spacing_m: float) -> Iterator[tuple[float, int]]:
        """Each ring's radius in metres and its nodes, from the centre outwards."""
        yield 0.0, 1
        # The current crowds at the rim, so even the smallest pad has a ring within it.
        inner = max(2, round(self.radius_m / spacing_m))
        for radius_m in self.radius_m * (np.arange(1, inner + 1) / inner):
            least = _RING_NODES * radius_m / self.radius_m
            yield radius_m, round(max(least, 2 * np.pi * radius_m / spacing_m))
        radius_m = self.radius_m * _RING_GROWTH
        while 2 * np.pi * radius_m / _RING_NODES < spacing_m:
            yield radius_m, _RING_NODES
            radius_m *= _RING_GROWTH

    def _distances_m(self, points_m: FloatArray) -> FloatArray:
        """Shape [..., pad]."""
        return np.asarray(np.abs((points_m @ (1, 1j))[..., None] - self.centres_m @ (1, 1j)))


def _circle(radius_m: float, nodes: int) -> FloatArray:
    angle = 2 * np.pi * np.arange(nodes) / nodes
    return np.asarray(radius_m * np.column_stack([np.cos(angle), np.sin(angle)]))
