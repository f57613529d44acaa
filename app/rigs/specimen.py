"""The outline of a flat specimen."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self, cast

import numpy as np
import shapely
from pydantic import Field, model_validator

from app.arrays import FloatArray
from app.rigs.fields import Point, Positive, Table

# A disc becomes a polygon of 256 sides, which strays from it by under 1e-4 radii.
_SIDES_PER_QUARTER = 64
# Positions are typed to three or four digits, so "on the edge" allows this share of the size.
_EDGE_TOLERANCE = 1e-3
# A size outside this range was most likely typed in another unit.
_SIZES_M = (0.001, 50.0)


class Shape(Table):
    """A polygon or a disc."""

    polygon_m: Annotated[tuple[Point, ...], Field(min_length=3, max_length=2000)] | None = None
    centre_m: Point = (0.0, 0.0)
    radius_m: Positive | None = None

    @model_validator(mode="after")
    def _is_one_simple_shape(self) -> Self:
        if (self.polygon_m is None) == (self.radius_m is None):
            raise ValueError("give either polygon_m, or radius_m with centre_m")
        if self.polygon_m is not None and "centre_m" in self.model_fields_set:
            raise ValueError("centre_m goes with radius_m, not with polygon_m")
        if not self.outline.is_valid:
            reason = shapely.is_valid_reason(self.outline)
            raise ValueError(f"polygon_m must enclose an area without crossing itself: {reason}")
        return self

    @cached_property
    def outline(self) -> shapely.Polygon:
        if self.radius_m is None:
            return shapely.Polygon(self.polygon_m)
        disc = shapely.Point(self.centre_m).buffer(self.radius_m, quad_segs=_SIDES_PER_QUARTER)
        return cast(shapely.Polygon, disc)


class Specimen(Shape):
    """A shape, less its holes."""

    holes: Annotated[tuple[Shape, ...], Field(max_length=100)] = ()

    @model_validator(mode="after")
    def _is_in_metres(self) -> Self:
        if not _SIZES_M[0] <= self.size_m <= _SIZES_M[1]:
            raise ValueError(
                f"is {self.size_m:.3g} m across, outside {_SIZES_M[0]:g} to {_SIZES_M[1]:g} m: "
                f"lengths are in metres"
            )
        return self

    @model_validator(mode="after")
    def _holes_lie_apart_inside(self) -> Self:
        for index, hole in enumerate(self.holes):
            if not self.outline.contains_properly(hole.outline):
                raise ValueError(f"holes[{index}] must lie wholly inside the outline")
            if any(hole.outline.intersects(other.outline) for other in self.holes[:index]):
                raise ValueError(f"holes[{index}] touches an earlier hole")
        return self

    @cached_property
    def region(self) -> shapely.Polygon:
        """Where there is material."""
        holes = [hole.outline.exterior for hole in self.holes]
        region = shapely.Polygon(self.outline.exterior, holes)
        shapely.prepare(region)
        return region

    @property
    def extent_m(self) -> FloatArray:
        """The bounding box's (width, height)."""
        left, bottom, right, top = self.outline.bounds
        return np.array([right - left, top - bottom])

    @property
    def size_m(self) -> float:
        """The longer side of the bounding box."""
        return float(self.extent_m.max())

    @property
    def edge_tolerance_m(self) -> float:
        """A point this near the edge is on it."""
        return _EDGE_TOLERANCE * self.size_m

    def require_inside(self, key: str, points_m: Sequence[Point]) -> None:
        """Raises a ValueError that names `key` if a point is off the specimen."""
        self._require_near(self.region, "the specimen", key, points_m)

    def require_on_edge(self, key: str, points_m: Sequence[Point]) -> None:
        """Raises a ValueError that names `key` if a point is not on the outline or a hole's."""
        self._require_near(self.region.boundary, "the specimen's edge", key, points_m)

    def _require_near(
        self, target: shapely.Geometry, name: str, key: str, points_m: Sequence[Point]
    ) -> None:
        distance_m = np.asarray(shapely.distance(target, shapely.points(np.array(points_m))))
        for point, gap_m in zip(points_m, distance_m, strict=True):
            if gap_m > self.edge_tolerance_m:
                raise ValueError(f"{key}: {list(point)} lies {gap_m:.3g} m off {name}")
