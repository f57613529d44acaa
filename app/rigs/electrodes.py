"""Where an ERT rig's electrodes are. They are numbered from 1."""

from typing import Annotated, Self

import numpy as np
import shapely
from pydantic import Field, model_validator

from app.arrays import FloatArray
from app.rigs.fields import Count, Flag, NonNegative, Point, Positive, Share, Span, Table
from app.rigs.specimen import Specimen

_FEWEST, _MOST = 8, 64


class Electrodes(Table):
    """One on the edge covers it within half a width. One inside is a disc, a width across."""

    around_edge: Count | None = None
    """So many, evenly spaced. They are numbered before any of `positions_m`."""
    first_m: Point | None = None
    """Where the first of them is, on the outline or a hole's."""
    clockwise: Flag = False
    positions_m: tuple[Point, ...] = ()
    width_m: Positive
    contact_resistance_sheets: Span[Positive] = (0.02, 0.5)
    """Each electrode's contact resistance over the sheet resistance."""
    position_error_m: NonNegative = 0.0
    """The standard deviation of an electrode's true place: along the edge, or in x and in y."""
    contact_drift: Share = 0.0
    """The relative standard deviation of a contact between baseline and measurement."""
    lost_together: tuple[Annotated[tuple[Count, ...], Field(min_length=1)], ...] = ()
    """Groups, such as one connector's, that the model learns to do without, however large."""

    @model_validator(mode="after")
    def _are_neither_few_nor_many(self) -> Self:
        if not _FEWEST <= self.count <= _MOST:
            raise ValueError(
                f"around_edge and positions_m must give {_FEWEST} to {_MOST} electrodes, "
                f"got {self.count}"
            )
        if self.around_edge is None and (self.first_m or self.clockwise):
            raise ValueError("first_m and clockwise go with around_edge")
        return self

    @property
    def count(self) -> int:
        return (self.around_edge or 0) + len(self.positions_m)

    def places_m(self, specimen: Specimen) -> FloatArray:
        """Shape [electrode, (x, y)]."""
        listed_m = np.reshape(self.positions_m, (-1, 2))
        if self.around_edge is None:
            return listed_m
        ring = specimen.region.exterior
        steps = np.arange(self.around_edge) / self.around_edge
        first_m = self.first_m
        if first_m is None and specimen.radius_m:
            first_m = (specimen.centre_m[0], specimen.centre_m[1] + specimen.radius_m)
        if first_m is None:
            start, steps = 0.0, steps + 0.5 / self.around_edge
        else:
            first = shapely.Point(first_m)
            ring = min([ring, *specimen.region.interiors], key=first.distance)
            start = ring.project(first, normalized=True)
        shares = (start + (-steps if ring.is_ccw == self.clockwise else steps)) % 1
        points = shapely.line_interpolate_point(ring, shares, normalized=True)
        return np.vstack([shapely.get_coordinates(points), listed_m])
