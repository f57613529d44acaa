"""The damage that a rig looks for, which is what its model is trained on."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from app.rigs.fields import Count, NonNegative, Number, Point, Positive, Share, Span, Table

AreaKind: TypeAlias = Literal["void", "wet_patch"]


class Cracks(Table):
    """Open cracks: straight, or random walks where `step_m` is given. They end at the edge."""

    count: Span[Count] = (1, 1)
    start_box_m: tuple[Point, Point] | None = None
    """Opposite corners of the box in which a crack starts. By default, anywhere."""
    heading_deg: Span[Number] = (0.0, 360.0)
    """Counter-clockwise from +x."""
    length_m: Span[NonNegative]
    width_m: Span[NonNegative] = (0.0, 0.0)
    step_m: Positive | None = None
    wander_deg: Span[NonNegative] = (0.0, 0.0)
    """The standard deviation of a step's heading about its crack's."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.length_m[1] == 0:
            raise ValueError("length_m must reach above 0")
        if self.wander_deg[1] > 0 and self.step_m is None:
            raise ValueError("wander_deg needs step_m, the length of one step of the walk")
        return self


class Areas(Table):
    """Blobs and polygons that lie apart, inside the specimen."""

    count: Span[Count] = (1, 1)
    kinds: Annotated[tuple[AreaKind, ...], Field(min_length=1)] = ("void",)
    diameter_m: Span[Positive]
    wet_conductance_ratio: Span[Annotated[Number, Field(gt=1)]] = (5.0, 100.0)
    """A wet patch's conductance over the sheet's."""


class DamageRange(Table):
    intact_share: Share = 0.05
    cracks: Cracks | None = None
    areas: Areas | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.cracks is None) == (self.areas is None):
            raise ValueError("give either [damage.cracks] or [damage.areas]")
        return self
