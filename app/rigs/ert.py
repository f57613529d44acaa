"""A rig for electrical resistance tomography. Electrodes are numbered from 1."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.arrays import FloatArray, IntArray
from app.rigs.base import BaseRig
from app.rigs.fields import Count, NonNegative, Point, Positive, Share, Span, Table

Pairs = Annotated[tuple[tuple[Count, Count], ...], Field(min_length=1)]


class Sheet(Table):
    sheet_conductance_s: Span[Positive]
    correlation_length_m: Positive | None = None
    """Where given, conductance varies smoothly over each specimen. Otherwise it is uniform."""


class Electrodes(Table):
    """Each covers the edge within half its width of its position."""

    positions_m: Annotated[tuple[Point, ...], Field(min_length=4)]
    width_m: Positive
    contact_resistance_sheets: Span[Positive] = (0.02, 0.5)
    """Each electrode's contact resistance over the sheet resistance."""
    position_error_m: NonNegative = 0.0
    """The standard deviation of an electrode's true place along the edge."""
    contact_drift: Share = 0.0
    """The relative standard deviation of a contact between baseline and measurement."""
    lost_together: tuple[tuple[Count, ...], ...] = ()
    """Groups, such as one connector's, that the model learns to do without, however large."""


class Readings(Table):
    """For each injection in turn, every pair in turn."""

    injections: Pairs
    """[a, b]: the current enters at a and leaves at b."""
    current_a: Positive | tuple[Positive, ...]
    """One for all injections, or one each."""
    pairs: Pairs
    """[m, n]: the reading is U[m] − U[n]."""

    @model_validator(mode="after")
    def _one_current_an_injection(self) -> Self:
        if isinstance(self.current_a, tuple) and len(self.current_a) != len(self.injections):
            raise ValueError(
                f"current_a has {len(self.current_a)} values for {len(self.injections)} injections"
            )
        return self

    @cached_property
    def electrode_indices(self) -> IntArray:
        """Shape [reading, (a, b, m, n)], counted from 0."""
        numbers = [(*ab, *mn) for ab in self.injections for mn in self.pairs]
        return np.asarray(np.subtract(numbers, 1))

    @cached_property
    def currents_a(self) -> FloatArray:
        """Shape [reading]."""
        return np.repeat(np.broadcast_to(self.current_a, len(self.injections)), len(self.pairs))


class ErtNoise(Table):
    """Two independent Gaussian terms on each difference voltage, as standard deviations."""

    share_of_difference: Share = 0.02
    share_of_rms_baseline: Annotated[Share, Field(gt=0)] = 0.001


class ErtSimulation(Table):
    nodes: Annotated[Count, Field(ge=100)] = 5000
    """The triangles' corners. Quadratic elements add a node on each side."""
    elements: Literal["linear", "quadratic"] = "linear"


class ErtRig(BaseRig):
    method: Literal["ert"]
    material: Sheet
    electrodes: Electrodes
    readings: Readings
    noise: ErtNoise = ErtNoise()
    simulation: ErtSimulation = ErtSimulation()

    @model_validator(mode="after")
    def _electrodes_lie_apart_on_the_edge(self) -> Self:
        self.specimen.require_on_edge("electrodes.positions_m", self.electrodes.positions_m)
        gap_m = np.linalg.norm(self.sensors_m[:, None] - self.sensors_m, axis=-1)
        for first, second in np.argwhere(np.triu(gap_m <= self.electrodes.width_m, k=1)) + 1:
            raise ValueError(f"electrodes.width_m: electrodes {first} and {second} overlap")
        return self

    @model_validator(mode="after")
    def _readings_name_real_electrodes(self) -> Self:
        count = len(self.sensors_m)
        for key in ("injections", "pairs"):
            for index, pair in enumerate(getattr(self.readings, key)):
                if max(pair) > count or pair[0] == pair[1]:
                    raise ValueError(
                        f"readings.{key}[{index}]: expected two different electrodes "
                        f"from 1 to {count}, got {list(pair)}"
                    )
        return self

    @model_validator(mode="after")
    def _lost_groups_leave_readings(self) -> Self:
        for index, group in enumerate(self.electrodes.lost_together):
            touched = np.isin(self.readings.electrode_indices + 1, group).any(axis=1)
            if not group or max(group) > len(self.sensors_m) or touched.all():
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
        return np.array(self.electrodes.positions_m)

    @property
    def measurement_shape(self) -> tuple[int, ...]:
        """[reading]"""
        return (len(self.readings.electrode_indices),)
