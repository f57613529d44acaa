"""A rig for in-plane elastic waves. Receivers are indexed from 0."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.arrays import FloatArray
from app.rigs.base import BaseRig
from app.rigs.fields import Count, NonNegative, Number, Point, Positive, Share, Table


class Plate(Table):
    """An isotropic plate in plane stress."""

    young_pa: Positive
    poisson_ratio: Annotated[Number, Field(ge=0, le=0.34)]
    """A lattice gives 1/3 with bars alone, and less with shear springs."""
    density_kg_m3: Positive
    thickness_m: Positive = 0.001
    damping_per_s: NonNegative = 0.0
    """Free vibration dies away as exp(−damping × time)."""
    speed_variation: Share = 0.0
    """Each specimen's wave speeds differ from the stated material's by up to this share."""

    @property
    def p_speed_m_s(self) -> float:
        return float(np.sqrt(self.young_pa / (self.density_kg_m3 * (1 - self.poisson_ratio**2))))

    @property
    def s_speed_m_s(self) -> float:
        return float(np.sqrt(self.young_pa / (2 * self.density_kg_m3 * (1 + self.poisson_ratio))))


class Edges(Table):
    """An edge is free unless it is listed."""

    clamped_m: tuple[tuple[Point, Point], ...] = ()
    """The two ends of each clamped, straight stretch."""


class Source(Table):
    position_m: Point
    direction: Point

    @model_validator(mode="after")
    def _points_somewhere(self) -> Self:
        if not any(self.direction):
            raise ValueError("direction must not be [0, 0]")
        return self


class Impulse(Table):
    """A force one sample long, at t = 0."""

    kind: Literal["impulse"] = "impulse"


class ToneBurst(Table):
    """A sine in a Hann window, starting at t = 0."""

    kind: Literal["tone_burst"]
    frequency_hz: Positive
    cycles: Positive = 5.0


class SampledWaveform(Table):
    """Any force, from t = 0, at the record's sample rate."""

    kind: Literal["sampled"]
    values: Annotated[tuple[Number, ...], Field(min_length=1)]


class Receivers(Table):
    """Each records displacement."""

    positions_m: Annotated[tuple[Point, ...], Field(min_length=1)]
    components: tuple[Literal["x"]] | tuple[Literal["y"]] | tuple[Literal["x"], Literal["y"]] = (
        "x",
        "y",
    )


class Record(Table):
    sample_rate_hz: Positive
    samples: Annotated[Count, Field(ge=16)]


class WaveNoise(Table):
    share_of_rms: Share = 0.01
    """The standard deviation of white Gaussian noise, over the whole record's rms."""


class WaveSimulation(Table):
    nodes: Annotated[Count, Field(ge=100)] = 10_000


class WaveRig(BaseRig):
    method: Literal["wave"]
    material: Plate
    edges: Edges = Edges()
    sources: Annotated[tuple[Source, ...], Field(min_length=1)]
    """A record comes from one of these, and doesn't say which."""
    waveform: Annotated[Impulse | ToneBurst | SampledWaveform, Field(discriminator="kind")] = (
        Impulse()
    )
    receivers: Receivers
    record: Record
    noise: WaveNoise = WaveNoise()
    simulation: WaveSimulation = WaveSimulation()

    @model_validator(mode="after")
    def _parts_lie_on_the_specimen(self) -> Self:
        self.specimen.require_inside("receivers.positions_m", self.receivers.positions_m)
        for index, source in enumerate(self.sources):
            self.specimen.require_inside(f"sources[{index}].position_m", [source.position_m])
        for index, (start, end) in enumerate(self.edges.clamped_m):
            middle = ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2)
            self.specimen.require_on_edge(f"edges.clamped_m[{index}]", [start, end, middle])
        if self.damage.areas and "wet_patch" in self.damage.areas.kinds:
            raise ValueError("damage.areas.kinds: waves can find a void, but not a wet_patch")
        return self

    @model_validator(mode="after")
    def _the_wave_arrives_in_time(self) -> Self:
        sources_m = np.array([source.position_m for source in self.sources])
        farthest_m = np.linalg.norm(self.sensors_m - sources_m[:, None], axis=-1).max()
        needed_s = farthest_m / self.material.p_speed_m_s
        if (length_s := self.record.samples / self.record.sample_rate_hz) < needed_s:
            raise ValueError(
                f"record.samples: the record lasts {length_s:.3g} s at this sample_rate_hz, and "
                f"the wave takes {needed_s:.3g} s to reach the farthest receiver"
            )
        return self

    @property
    def most_lost_sensors(self) -> int:
        """How many receivers, anywhere, a model learns to do without."""
        return len(self.sensors_m) // 6

    @cached_property
    def sensors_m(self) -> FloatArray:
        """Shape [receiver, (x, y)]."""
        return np.array(self.receivers.positions_m)

    @property
    def measurement_shape(self) -> tuple[int, ...]:
        """[receiver, sample, component]"""
        return len(self.sensors_m), self.record.samples, len(self.receivers.components)
