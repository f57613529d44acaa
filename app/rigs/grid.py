"""The cells of a map, and which of them a crack or an area covers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from app.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class Grid:
    """Equal cells over a specimen's bounding box. Arrays on it are [row, column], row 0 lowest."""

    region: shapely.Polygon
    columns: int
    rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @cached_property
    def origin_m(self) -> FloatArray:
        """The lower left corner, (x, y)."""
        return np.array(self.region.bounds[:2])

    @cached_property
    def cell_m(self) -> FloatArray:
        """A cell's (width, height)."""
        return np.asarray((self.region.bounds[2:] - self.origin_m) / (self.columns, self.rows))

    @cached_property
    def x_m(self) -> FloatArray:
        """Cell centres, ascending."""
        return np.asarray(self.origin_m[0] + (np.arange(self.columns) + 0.5) * self.cell_m[0])

    @cached_property
    def y_m(self) -> FloatArray:
        """Cell centres, ascending."""
        return np.asarray(self.origin_m[1] + (np.arange(self.rows) + 0.5) * self.cell_m[1])

    @cached_property
    def inside(self) -> BoolArray:
        """Cells that hold any material: a crack at a curved edge may miss a cell's centre."""
        x, y = np.meshgrid(self.x_m, self.y_m)
        dx, dy = self.cell_m * 0.499  # Just short of a half, so that touching doesn't count.
        boxes = shapely.box(x - dx, y - dy, x + dx, y + dy)
        return np.asarray(shapely.intersects(self.region, boxes))

    def simplified(self, line: shapely.LineString) -> BaseGeometry:
        """Without the points that stray less than a tenth of a cell, which no map can tell."""
        return line.simplify(0.1 * float(self.cell_m.min()))

    def rounded(self, lengths_m: FloatArray) -> FloatArray:
        """To a round unit of at most a thousandth of a cell."""
        return lengths_m.round(3 - int(np.floor(np.log10(self.cell_m.min()))))

    def cells_on(self, polylines_m: Iterable[FloatArray]) -> BoolArray:
        """Cells that any of the polylines, each [point, (x, y)], passes through."""
        cells = np.zeros(self.shape, dtype=bool)
        for polyline_m in polylines_m:
            points = _between_crossings((np.asarray(polyline_m) - self.origin_m) / self.cell_m)
            column, row = np.clip(points, 0, (self.columns - 1, self.rows - 1)).astype(int).T
            cells[row, column] = True
        return cells

    def cells_in(self, outlines_m: Iterable[FloatArray]) -> BoolArray:
        """Cells whose centre lies in any of the polygons, each [point, (x, y)]."""
        cells = np.zeros(self.shape, dtype=bool)
        for outline_m in outlines_m:
            polygon = shapely.Polygon(outline_m)
            shapely.prepare(polygon)
            left, bottom, right, top = polygon.bounds
            rows = slice(*np.searchsorted(self.y_m, [bottom, top]))
            columns = slice(*np.searchsorted(self.x_m, [left, right]))
            cells[rows, columns] |= shapely.contains_xy(
                polygon, self.x_m[columns], self.y_m[rows, None]
            )
        return cells


def _between_crossings(points: FloatArray) -> FloatArray:
    """A point on each piece into which the lines x = integer and y = integer cut a polyline."""
    start, step = points[:-1], np.diff(points, axis=0)
    lowest = np.ceil(np.minimum(start, points[1:]))
    lines = lowest[..., None] + np.arange(int(np.abs(step).max()) + 1)
    shares = np.divide(
        lines - start[..., None],
        step[..., None],
        out=np.zeros_like(lines),
        where=step[..., None] != 0,
    )
    ends = np.broadcast_to([0.0, 1.0], (len(start), 2))
    shares = np.sort(np.hstack([ends, shares.reshape(len(start), -1).clip(0, 1)]), axis=1)
    # A piece shorter than rounding error only touches its cell.
    segment, piece = np.nonzero(np.diff(shares, axis=1) > 1e-9)
    middle = (shares[segment, piece] + shares[segment, piece + 1]) / 2
    return np.asarray(start[segment] + middle[:, None] * step[segment])
