"""A rig for electrical resistance tomography. Electrodes are numbered from 1."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
import shapely
from pydantic import Field, ValidationInfo, field_validator, model_validator

from app.arrays import BoolArray, FloatArray
from app.rigs.base import BaseRig
from app.rigs.electrodes import Electrodes
from app.rigs.fields import Count, Positive, Share, Span, Table
from app.rigs.readings import Readings
from app.rigs.specimen import Shape

# Node spacings that a mesh needs along a short crack, across a small area, between neighbouring
# electrodes, and across a slender specimen.
_ALONG_CRACK, _ACROSS_AREA, _BETWEEN_ELECTRODES, _ACROSS_SPECIMEN = 2.5, 6, 4, 8
_FEWEST_NODES, _MOST_NODES = 2000, 10_000
# An electrode narrower than this share of the specimen is lost in the mesher's rounding.
_LEAST_WIDTH = 1e-4


class Zone(Shape):
    """A part of the intact sheet that conducts differently, such as a second coat of paint."""

    conductance_ratio: Positive
    """Its conductance over the rest of the sheet's."""


class Sheet(Table):
    sheet_conductance_s: Span[Positive]
    correlation_length_m: Positive | None = None
    """Where given, conductance varies smoothly over each specimen. Otherwise it is uniform."""
    zones: Annotated[tuple[Zone, ...], Field(max_length=100)] = ()
    """Where they overlap, the last one counts."""


class ErtNoise(Table):
    """Two independent Gaussian terms on each difference voltage, as standard deviations."""

    share_of_difference: Share = 0.02
    share_of_rms_baseline: Annotated[Share, Field(gt=0)] = 0.001


class ErtSimulation(Table):
    nodes: Annotated[Count, Field(ge=100, le=200_000)] | None = None
    """The triangles' corners. Quadratic elements add a node on each side."""
    elements: Literal["linear", "quadratic"] = "linear"


class ErtRig(BaseRig):
    method: Literal["ert"]
    material: Sheet
    electrodes: Electrodes
    readings: Readings
    noise: ErtNoise = ErtNoise()
    simulation: ErtSimulation = ErtSimulation()

    @field_validator("readings")
    @classmethod
    def _among_the_electrodes(cls, readings: Readings, info: ValidationInfo) -> Readings:
        electrodes = info.data.get("electrodes")
        return readings.among(electrodes.count) if electrodes else readings

    @model_validator(mode="after")
    def _electrodes_lie_apart_on_the_specimen(self) -> Self:
        electrodes = self.electrodes
        if electrodes.first_m:
            self.specimen.require_on_edge("electrodes.first_m", [electrodes.first_m])
        if electrodes.positions_m:
            self.specimen.require_inside("electrodes.positions_m", electrodes.positions_m)
        for first, second in np.argwhere(np.triu(self._apart_m <= electrodes.width_m)) + 1:
            raise ValueError(f"electrodes.width_m: electrodes {first} and {second} overlap")
        if electrodes.width_m < (least_m := _LEAST_WIDTH * self.specimen.size_m):
            raise ValueError(
                f"electrodes.width_m: too narrow to mesh; {least_m:.2g} m acts as a point here"
            )
        return self

    @model_validator(mode="after")
    def _zones_lie_on_the_specimen(self) -> Self:
        for index, zone in enumerate(self.material.zones):
            if (zone.outline & self.specimen.region).area == 0:
                raise ValueError(f"material.zones[{index}]: lies off the specimen")
        return self

    @model_validator(mode="after")
    def _lost_groups_leave_readings(self) -> Self:
        for index, group in enumerate(self.electrodes.lost_together):
            touched = np.isin(self.readings.electrode_indices + 1, group).any(axis=1)
            if max(group) > len(self.sensors_m) or touched.all():
                raise ValueError(
                    f"electrodes.lost_together[{index}]: expected electrodes from 1 to "
                    f"{len(self.sensors_m)} whose loss leaves some readings, got {list(group)}"
                )
        return self

    @property
    def most_lost_sensors(self) -> int:
        """How many electrodes, anywhere, a model learns to do without."""
        return len(self.sensors_m) // 8

    @cached_property
    def sensors_m(self) -> FloatArray:
        """Shape [electrode, (x, y)]."""
        return self.electrodes.places_m(self.specimen)

    @cached_property
    def on_edge(self) -> BoolArray:
        """Shape [electrode]: on the outline or a hole's, and not inside."""
        gap_m = shapely.distance(self.specimen.region.boundary, shapely.points(self.sensors_m))
        return np.asarray(gap_m <= self.specimen.edge_tolerance_m)

    @property
    def measurement_shape(self) -> tuple[int, ...]:
        """[reading]"""
        return (len(self.readings.electrode_indices),)

    @cached_property
    def mesh_nodes(self) -> int:
        """`simulation.nodes`, or as many as the specimen, the electrodes and the damage need."""
        if self.simulation.nodes:
            return self.simulation.nodes
        region, cracks, areas = self.specimen.region, self.damage.cracks, self.damage.areas
        spacing_m = min(
            _small_m(cracks.length_m) / _ALONG_CRACK if cracks else np.inf,
            _small_m(areas.diameter_m) / _ACROSS_AREA if areas else np.inf,
            float(np.median(self._apart_m.min(axis=0))) / _BETWEEN_ELECTRODES,
            2 * region.area / region.length / _ACROSS_SPECIMEN,
        )
        nodes = np.clip(region.area / (np.sqrt(3) / 2 * spacing_m**2), _FEWEST_NODES, _MOST_NODES)
        return round(float(nodes)) // (4 if self.simulation.elements == "quadratic" else 1)

    @property
    def _apart_m(self) -> FloatArray:
        """Shape [electrode, electrode], and infinite from an electrode to itself."""
        apart_m: FloatArray = np.linalg.norm(self.sensors_m[:, None] - self.sensors_m, axis=-1)
        np.fill_diagonal(apart_m, np.inf)
        return apart_m


def _small_m(sizes_m: tuple[float, float]) -> float:
    """The smallest size worth resolving, since a range may start at 0."""
    return max(sizes_m[0], sizes_m[1] / 6)
