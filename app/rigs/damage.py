"""The damage that a rig looks for, which is what its model is trained on."""

from functools import lru_cache
from itertools import product
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
import shapely
from pydantic import BeforeValidator, Field, model_validator
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient

from app.arrays import FloatArray
from app.rigs.fields import Count, NonNegative, Number, Point, Positive, Share, Span, Table
from app.rigs.specimen import Specimen

AreaKind: TypeAlias = Literal["void", "wet_patch"]
CrackStart: TypeAlias = Literal["anywhere", "edge", "hole"]

MOST_TILT_DEG = 80.0
"""Further from square to its edge, a crack only shaves it."""
_MOST_STEPS = 1000

Flaws = Span[Annotated[Count, Field(le=20)]]
_ONE_OR_A_LIST = BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)


class Cracks(Table):
    """Open cracks: straight, or random walks where `step_m` is given. They end at the edge."""

    count: Flaws = (1, 1)
    start: Annotated[tuple[CrackStart, ...], Field(min_length=1), _ONE_OR_A_LIST] = ("anywhere",)
    """On the outline, on a hole's, or anywhere. Each of a list is as likely."""
    start_box_m: tuple[Point, Point] | None = None
    """Opposite corners of a box to which the start is kept."""
    heading_deg: Span[Number] = (0.0, 360.0)
    """Counter-clockwise from +x."""
    tilt_deg: Annotated[NonNegative, Field(le=MOST_TILT_DEG)] = 30.0
    """How far from square a crack leaves an edge or a hole, where any heading is allowed."""
    length_m: Span[NonNegative]
    width_m: Span[NonNegative] = (0.0, 0.0)
    step_m: Positive | None = None
    wander_deg: Span[NonNegative] = (0.0, 0.0)
    """The standard deviation of a step's heading about its crack's."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.length_m[1] == 0:
            raise ValueError("length_m must reach above 0")
        if self.width_m[1] > self.length_m[1]:
            raise ValueError("width_m is more than length_m: a wide flaw is one of [damage.areas]")
        if self.wander_deg[1] > 0 and self.step_m is None:
            raise ValueError("wander_deg needs step_m, the length of one step of the walk")
        if self.step_m and self.length_m[1] > _MOST_STEPS * self.step_m:
            raise ValueError(f"step_m makes the longest crack more than {_MOST_STEPS} steps")
        return self

    @property
    def heads_anywhere(self) -> bool:
        return self.heading_deg[1] - self.heading_deg[0] >= 360

    def require_room(self, specimen: Specimen) -> None:
        region = specimen.region
        if self.length_m[0] > (across_m := np.hypot(*specimen.extent_m)):
            raise ValueError(
                f"damage.cracks.length_m: even the shortest is longer than the specimen, "
                f"which is {across_m:.3g} m from corner to corner"
            )
        if "hole" in self.start and not specimen.holes:
            raise ValueError('damage.cracks.start: "hole" needs a hole in specimen.holes')
        allowed = _start_box(self, region) & region
        if allowed.is_empty:
            raise ValueError("damage.cracks.start_box_m: the box lies off the specimen")
        for start in self.start:
            # A box of no area on the edge leaves a crack no more room than the edge does.
            if start == "anywhere" and not (allowed - region.boundary).is_empty:
                continue
            if not len(root_stretches_m(self, region, start)):
                raise ValueError(
                    f'damage.cracks.start: no crack that starts at "{start}", within start_box_m '
                    f"and along heading_deg, enters the specimen"
                )


@lru_cache(maxsize=64)
def root_stretches_m(cracks: Cracks, region: shapely.Polygon, start: CrackStart) -> FloatArray:
    """The straight stretches of edge that a crack may leave, each with the sheet on its left.

    Shape [stretch, end, (x, y)].
    """
    region = orient(region)
    rings = [region.exterior] * (start != "hole") + list(region.interiors) * (start != "edge")
    corners_m = [shapely.get_coordinates(ring) for ring in rings]
    sides_m = np.vstack([np.stack([c[:-1], c[1:]], axis=1) for c in corners_m])
    box = _start_box(cracks, region).buffer(1e-9 * region.length, cap_style="square")
    boxed = np.asarray(shapely.intersection(shapely.linestrings(sides_m), box))
    boxed = boxed[shapely.length(boxed) > 0]
    stretches_m = np.reshape([shapely.get_coordinates(part)[[0, -1]] for part in boxed], (-1, 2, 2))
    inward_deg = np.angle((stretches_m[:, 1] - stretches_m[:, 0]) @ (1j, -1), deg=True)
    off_deg = np.abs((inward_deg - np.mean(cracks.heading_deg) + 180) % 360 - 180)
    return np.asarray(stretches_m[off_deg < np.ptp(cracks.heading_deg) / 2 + MOST_TILT_DEG])


def _start_box(cracks: Cracks, region: shapely.Polygon) -> BaseGeometry:
    """A box, a line or a point."""
    x, y = np.transpose(cracks.start_box_m or np.reshape(region.bounds, (2, 2)))
    return shapely.MultiPoint(list(product(x, y))).convex_hull


class Areas(Table):
    """Blobs and polygons that lie apart, inside the specimen."""

    count: Flaws = (1, 1)
    kinds: Annotated[tuple[AreaKind, ...], Field(min_length=1), _ONE_OR_A_LIST] = ("void",)
    diameter_m: Span[Positive]
    wet_conductance_ratio: Span[Annotated[Number, Field(gt=1)]] = (5.0, 100.0)
    """A wet patch's conductance over the sheet's."""

    def require_room(self, specimen: Specimen) -> None:
        # Areas are drawn down to a third as wide as long, so the largest needs less than its disc.
        smallest_m, largest_m = self.diameter_m
        for name, radius_m in (("smallest", smallest_m / 2), ("largest", largest_m / 3)):
            if specimen.region.buffer(-radius_m).is_empty:
                raise ValueError(f"damage.areas.diameter_m: the {name} doesn't fit the specimen")


class DamageRange(Table):
    intact_share: Share = 0.05
    cracks: Cracks | None = None
    areas: Areas | None = None

    @model_validator(mode="after")
    def _looks_for_something(self) -> Self:
        if self.cracks is None and self.areas is None:
            raise ValueError("give [damage.cracks], [damage.areas] or both")
        if self.areas and not self.cracks and "void" not in self.areas.kinds:
            raise ValueError(
                'a verdict is about cracks and voids, so add "void" to areas.kinds, or add '
                "[damage.cracks]. Wet patches are mapped beside them"
            )
        return self

    def require_room(self, specimen: Specimen) -> None:
        """Raises a ValueError that names the key if this damage can't be drawn on the specimen."""
        for kind in (self.cracks, self.areas):
            if kind:
                kind.require_room(specimen)
