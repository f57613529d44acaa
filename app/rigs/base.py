"""What wave rigs and ERT rigs have in common."""

from functools import cached_property
from typing import Annotated, Literal, Self

import shapely
from pydantic import Field, model_validator

from app.rigs.damage import DamageRange
from app.rigs.fields import Count, Table
from app.rigs.grid import Grid
from app.rigs.specimen import Specimen

Cells = Annotated[Count, Field(ge=4, le=512)]


class MapSize(Table):
    """Cells as [columns, rows] over the specimen's bounding box."""

    cells: tuple[Cells, Cells]
    scored_cells: tuple[Cells, Cells] | None = None
    """The grid on which accuracy is measured. By default, the map's own."""


class BaseRig(Table):
    format: Literal[1] = 1
    description: str = ""
    specimen: Specimen
    damage: DamageRange
    map: MapSize

    @model_validator(mode="after")
    def _damage_fits_the_specimen(self) -> Self:
        cracks, areas = self.damage.cracks, self.damage.areas
        if cracks and cracks.start_box_m:
            box = shapely.MultiPoint(cracks.start_box_m).envelope
            if not box.intersects(self.specimen.region):
                raise ValueError("damage.cracks.start_box_m: the box lies off the specimen")
        if areas and self.specimen.region.buffer(-areas.diameter_m[0] / 2).is_empty:
            raise ValueError("damage.areas.diameter_m: even the smallest doesn't fit the specimen")
        return self

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.specimen.region, *self.map.cells)

    @cached_property
    def scored_grid(self) -> Grid:
        return Grid(self.specimen.region, *(self.map.scored_cells or self.map.cells))

    @property
    def map_layers(self) -> int:
        """Layer 0 maps cracks or voids. A rig that looks for areas adds wet patches as layer 1."""
        return 2 if self.damage.areas else 1
