"""The reflections and quarter turns that leave a wave rig as it is. Each gives new samples free."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from app.arrays import BoolArray, FloatArray, IntArray
from app.rigs import WaveRig

MIRROR = np.diag([-1, 1])
"""Left to right."""


@dataclass(frozen=True)
class Symmetry:
    matrix: IntArray
    """What it does to (x, y), about the centre of the map."""
    receivers: IntArray
    sources: IntArray
    """For each, the one that moves onto it."""
    mixing: FloatArray
    """What it does to a receiver's components."""

    def signals(self, signals: FloatArray) -> FloatArray:
        """Of [..., receiver, component, time]."""
        return self.components(signals[..., self.receivers, :, :])

    def components(self, signals: FloatArray) -> FloatArray:
        taken = signals[..., np.abs(self.mixing).argmax(axis=1), :]
        return np.asarray(taken * self.mixing.sum(axis=1, keepdims=True))

    def cells(self, cells: BoolArray) -> BoolArray:
        """Of [..., row, column]."""
        x_sign, y_sign = self.matrix.sum(axis=1)
        return (cells if self.matrix[0, 0] else cells.swapaxes(-1, -2))[..., ::y_sign, ::x_sign]


def symmetries(rig: WaveRig) -> Iterator[Symmetry]:
    """The identity first."""
    for signs, axes in product(product((1, -1), repeat=2), ([0, 1], [1, 0])):
        if symmetry := symmetry_of(rig, np.diag(signs)[axes]):
            yield symmetry


def symmetry_of(rig: WaveRig, matrix: IntArray) -> Symmetry | None:
    centre_m = np.reshape(rig.specimen.region.bounds, (2, 2)).mean(axis=0)
    tolerance_m = rig.specimen.edge_tolerance_m

    def move(points_m: FloatArray) -> FloatArray:
        return np.asarray((points_m - centre_m) @ matrix.T + centre_m)

    def is_kept(shape: BaseGeometry) -> bool:
        image = shapely.transform(shape, move)  # type: ignore[arg-type]
        return shape.is_empty or shape.hausdorff_distance(image) <= tolerance_m

    def order(points_m: FloatArray) -> IntArray | None:
        """Of [item, point, (x, y)]."""
        moved_m = move(points_m).reshape(len(points_m), -1)
        apart_m, nearest = KDTree(moved_m).query(points_m.reshape(moved_m.shape))
        return np.asarray(nearest) if np.max(apart_m) <= 2 * tolerance_m else None

    directions = np.array([source.direction or (0, 0) for source in rig.sources], float)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-30)
    arrows_m = np.stack([rig.sources_m, rig.sources_m + 100 * tolerance_m * directions], axis=1)
    receivers, sources = order(rig.sensors_m[:, None]), order(arrows_m)
    axes = ["xy".index(name) for name in rig.receivers.components if name != "strain"]
    mixing = (matrix[np.ix_(axes, axes)] if axes else np.ones((1, 1))).astype(np.float32)
    cracks = rig.damage.cracks
    shapes = [
        rig.specimen.region.boundary,
        *map(shapely.MultiLineString, rig.edges.stretches_m.values()),
        shapely.MultiPoint((cracks and cracks.start_box_m) or []).envelope,
    ]
    is_square = rig.grid.rows == rig.grid.columns
    if receivers is None or sources is None or not mixing.any() or not (matrix[0, 0] or is_square):
        return None
    if cracks and not cracks.heads_anywhere:
        heading = np.radians(np.mean(cracks.heading_deg))
        arrow = np.array([np.cos(heading), np.sin(heading)])
        if not np.allclose(matrix @ arrow, arrow):
            return None
    return Symmetry(matrix, receivers, sources, mixing) if all(map(is_kept, shapes)) else None
