"""A real wave record and its simulation, in one band and on one slow clock.

Traces are [shot, lead, time]. A lead is one component of one receiver.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from scipy.signal import fftconvolve

from app.arrays import BoolArray, FloatArray
from app.rigs import WaveRig
from app.rigs.wave import Plate, Record, WaveSimulation
from app.rigs.wave_limits import MOST_NODES, spacing_m
from app.rigs.waveforms import Impulse
from training.damage import Damage
from training.wave.explicit import ExplicitSolver
from training.wave.lanes import LANES
from training.wave.plate import LatticePlate, build_plate

SPEED_RATIOS = (0.77, 1.3)
"""The speeds that can be fitted, over the rig's."""

# Later echoes say more about small errors in the outline than about the material.
_CROSSINGS = 3.0
_STEPS_A_CYCLE = 3.0
_SIMULATED_SAMPLES_A_CYCLE = 6.0
_FILTER_WIDTHS = 3.5
# Steps beyond each end of the record, for filters that look ahead.
_MARGIN_STEPS = 8
_FINE_POINTS_A_WIDTH = 16
_MOST_MISSING = 0.05
_FINER = 6.0
# Particles × steps × marches: about three seconds.
_MOST_WORK = 1.5e8


@dataclass(frozen=True)
class Traces:
    """A measurement. Values are 0 in a channel that is not valid."""

    values: FloatArray
    """Shape [shot, lead, live time]."""
    valid: BoolArray
    """Shape [shot, lead]."""
    live: BoolArray
    """Which of the passband's times are clear of crosstalk and of the record's end."""


@dataclass(frozen=True)
class Passband:
    """The derivative of a Gaussian. It is short, and removes offsets and what no lattice holds."""

    rig: WaveRig

    @cached_property
    def peak_hz(self) -> float:
        rig = self.rig
        if rig.spectrum:
            return rig.spectrum.centre_hz
        return min(rig.frequency_hz / 3, rig.record.sample_rate_hz / 8)

    @property
    def top_hz(self) -> float:
        return self.rig.spectrum.high_hz if self.rig.spectrum else 3 * self.peak_hz

    @property
    def step_s(self) -> float:
        return 1 / (_STEPS_A_CYCLE * self.top_hz)

    @cached_property
    def samples(self) -> int:
        """How many of the record's are compared."""
        rig = self.rig
        crossing_s = rig.specimen.size_m / rig.material.p_speed_m_s
        start = max(len(rig.burst), rig.crosstalk_samples)
        wanted_s = max(_CROSSINGS * crossing_s, 4 * _MARGIN_STEPS * self.step_s)
        return min(rig.record.samples, start + ceil(wanted_s * rig.record.sample_rate_hz))

    @cached_property
    def times_s(self) -> FloatArray:
        steps = ceil(self.samples / self.rig.record.sample_rate_hz / self.step_s)
        return np.arange(-_MARGIN_STEPS, steps + _MARGIN_STEPS) * self.step_s

    def traces(self, signals: FloatArray) -> Traces:
        """From one measurement. Short gaps are bridged, and a channel with more is not valid."""
        rig = self.rig
        rows = as_leads(rig, signals)[..., : self.samples].astype(float)
        missing = np.isnan(rows) | rig.driven.repeat(len(rig.receivers.components), 1)[..., None]
        missing[..., : rig.crosstalk_samples] = True
        present = ~missing.all(axis=-1)
        absent = 2 * missing[present].sum(axis=0) >= present.sum()
        valid = present & (missing[..., ~absent].sum(axis=-1) <= _MOST_MISSING * (~absent).sum())
        rows[~valid] = 0
        for shot, lead in np.argwhere(valid):
            row, known = rows[shot, lead], np.flatnonzero(~missing[shot, lead])
            row[:] = np.interp(np.arange(len(row)), known, row[known] - row[known[0]])
        lags_s = self.times_s[:, None] - np.arange(self.samples) / rig.record.sample_rate_hz
        reach_s = _FILTER_WIDTHS * self._width_s
        live = (self.times_s >= reach_s) & (lags_s[:, -1] <= -reach_s)
        live &= ~(np.abs(lags_s[:, absent]) < reach_s).any(axis=1)
        weights = self._filter(lags_s[live])
        return Traces(rows @ (weights - weights.mean(axis=1, keepdims=True)).T, valid, live)

    def burst_at(self, times_s: FloatArray) -> FloatArray:
        """The rig's waveform, filtered."""
        return np.interp(times_s, *self._fine_burst, left=0, right=0)

    @property
    def _width_s(self) -> float:
        return 1 / (2 * np.pi * self.peak_hz)

    def _filter(self, lags_s: FloatArray) -> FloatArray:
        return np.asarray(-lags_s / self._width_s * np.exp(-((lags_s / self._width_s) ** 2) / 2))

    @cached_property
    def _fine_burst(self) -> tuple[FloatArray, FloatArray]:
        sample_s = 1 / self.rig.record.sample_rate_hz
        finer = ceil(_FINE_POINTS_A_WIDTH * sample_s / self._width_s)
        spikes = np.outer(self.rig.burst, np.arange(finer) == 0).ravel()
        reach = ceil(2 * _FILTER_WIDTHS * self._width_s * finer / sample_s)
        values = fftconvolve(spikes, self._filter(np.arange(-reach, reach + 1) * sample_s / finer))
        return (np.arange(len(values)) - reach) * sample_s / finer, values


def as_leads(rig: WaveRig, signals: FloatArray) -> FloatArray:
    """[..., receiver, sample, component] as [shot, lead, sample]."""
    leads = len(rig.sensors_m) * len(rig.receivers.components)
    return signals.swapaxes(-1, -2).reshape(-1, leads, signals.shape[-2])


@dataclass(frozen=True)
class Medium:
    speed_ratio: float
    """Over the rig's P speed."""
    damping_per_s: float
    delay_s: float = 0.0
    """From the first sample to the start of the waveform."""


@dataclass(frozen=True)
class Responses:
    """The undamped plate's impulse responses. Another speed only stretches them in time."""

    band: Passband
    values: FloatArray
    """Shape [source, lead, sample]."""
    sample_s: float

    @classmethod
    def simulate(cls, band: Passband, poisson_ratio: float) -> "Responses":
        """On a finer lattice than the rig's, at the rig's P speed."""
        rig = band.rig
        length_s = 1.1 * SPEED_RATIOS[1] * band.times_s[-1]
        rate_hz = _SIMULATED_SAMPLES_A_CYCLE * band.top_hz
        material = with_speed(rig.material, 1.0, poisson_ratio)
        fine = _changed(
            rig,
            material=material.model_copy(update={"damping_per_s": 0.0}),
            simulation=WaveSimulation(nodes=_affordable_nodes(rig, length_s)),
        )
        record = Record(sample_rate_hz=rate_hz, samples=ceil(length_s * rate_hz), shots="each")
        springs = build_plate(fine, np.random.default_rng(0)).springs
        struck = _changed(fine, waveform=Impulse(), record=record)
        records = ExplicitSolver(LatticePlate(struck, springs)).shots(
            [Damage()], range(struck.shots)
        )[0]
        records[struck.driven] = 0
        values = as_leads(rig, records)
        return cls(band, values / np.abs(values).max(), 1 / rate_hz)

    def traces(self, medium: Medium) -> FloatArray:
        """Shape [source, lead, time], at all the passband's times."""
        travel_s = np.arange(self.values.shape[-1]) * self.sample_s / medium.speed_ratio
        bursts = self.band.burst_at(self.band.times_s - medium.delay_s - travel_s[:, None])
        decayed = bursts * np.exp(-medium.damping_per_s * travel_s)[:, None]
        return np.asarray(self.values @ decayed.astype(np.float32), dtype=float)


def with_speed(material: Plate, speed_ratio: float, poisson_ratio: float) -> Plate:
    """The material of the same density whose P speed is so many times this one's."""
    modulus_pa = material.density_kg_m3 * (speed_ratio * material.p_speed_m_s) ** 2
    young_pa = modulus_pa * (1 - poisson_ratio**2)
    return material.model_copy(update={"young_pa": young_pa, "poisson_ratio": poisson_ratio})


def _affordable_nodes(rig: WaveRig, length_s: float) -> int:
    steps = 1.4 * length_s * rig.material.p_speed_m_s / spacing_m(rig.specimen.region, rig.nodes)
    work = rig.nodes * steps * ceil(len(rig.sources) / LANES)
    return min(round(rig.nodes * np.clip((_MOST_WORK / work) ** (2 / 3), 1, _FINER)), MOST_NODES)


def _changed(rig: WaveRig, **tables: Any) -> WaveRig:
    """Unvalidated, and without the properties that `model_copy` would carry over from its cache."""
    fields = {name: getattr(rig, name) for name in WaveRig.model_fields}
    return WaveRig.model_construct(None, **(fields | tables))
