"""A year of six-hourly ert-flexural measurements on one structure, with its truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import shapely
from shapely.ops import substring

from app.arrays import FloatArray, IntArray
from app.rigs import ErtRig
from training.damage import Crack, Damage, draw_one
from training.ert.drift import contact_terms_v
from training.simulator import simulator_for

START = datetime(2025, 1, 1, tzinfo=UTC)
PER_DAY = 4
DAYS = np.arange(1, 365 * PER_DAY + 1) / PER_DAY

# Shares of the sheet's conductance.
_SEASONAL, _DAILY, _WEATHER = 0.06, 0.02, 0.01
# A contact's change in a year, as a share of the rig's highest resistance.
_CONTACT_WANDER = 0.1
_FAILING_DAYS = 14


@dataclass(frozen=True)
class Year:
    baseline_v: FloatArray
    voltages: FloatArray
    """Shape [measurement, reading]."""
    length_m: FloatArray
    """The crack's, at each measurement."""
    path: Crack
    rate_m_per_day: float
    failing_electrode: int
    """Counted from 1."""


def time_of(day: float) -> datetime:
    return START + timedelta(days=float(day))


def simulate_year(rig: ErtRig, seed: list[int], *, cracks: bool) -> Year:
    """A crack starts between days 30 and 240, and grows steadily to 15 to 35 mm."""
    rng = np.random.default_rng(seed)
    [path] = draw_one(rig, rng.uniform(0.015, 0.035), rng).cracks
    start_day = rng.uniform(30, 240)
    rate = cracks * shapely.LineString(path.points_m).length / (DAYS[-1] - start_day)
    length_m = rate * (DAYS - start_day).clip(min=0)
    sound_v, delta_v = grown(rig, path, length_m, seed)
    delta_v = _weathered(rig, sound_v, delta_v, rng)
    # The rig states the noise of a difference. Half its variance is the baseline's, and stays.
    floor_v = rig.noise.share_of_rms_baseline * np.sqrt(np.mean(sound_v**2) / 2)
    noise_v = np.hypot(floor_v, rig.noise.share_of_difference * delta_v)
    voltages = sound_v + delta_v + rng.normal(0, noise_v)
    electrode = int(rng.integers(len(rig.sensors_m)))
    _fail(rig, voltages, electrode, rng)
    return Year(rng.normal(sound_v, floor_v), voltages, length_m, path, rate, electrode + 1)


def grown(
    rig: ErtRig, path: Crack, lengths_m: FloatArray, seed: list[int]
) -> tuple[FloatArray, FloatArray]:
    """One specimen's sound voltages, and their change with the crack at each length."""
    line, simulator = shapely.LineString(path.points_m), simulator_for(rig)
    delta_v = np.zeros((len(lengths_m), *rig.measurement_shape))
    for batch in _batches(np.flatnonzero(lengths_m), simulator.samples_per_specimen):
        parts = (shapely.get_coordinates(substring(line, 0, lengths_m[i])) for i in batch)
        damages = [Damage((Crack(part, path.width_m),)) for part in parts]
        # The same seed draws the same specimen.
        simulated = simulator.measure(damages or [Damage()], np.random.default_rng([*seed, 0, 1]))
        delta_v[batch] = simulated.measurements[: len(batch)]
    return simulated.baseline.astype(np.float64), delta_v


def _batches(indices: IntArray, size: int) -> Iterator[IntArray]:
    return (indices[start : start + size] for start in range(0, max(len(indices), 1), size))


def _weathered(
    rig: ErtRig, sound_v: FloatArray, delta_v: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """The change since day 0, with temperature and with contacts that wander."""
    season, hour = rng.uniform(0, 2 * np.pi, 2)
    days = np.r_[0, DAYS]
    warmth = _SEASONAL * np.sin(2 * np.pi * days / 365 + season)
    warmth += _DAILY * np.sin(2 * np.pi * days + hour) + rng.normal(0, _WEATHER / 2, len(days))
    gain = (1 + warmth[0]) / (1 + warmth[1:, None])
    steps = rng.normal(0, _CONTACT_WANDER / np.sqrt(len(DAYS)), (len(DAYS), len(rig.sensors_m)))
    contacts = steps.cumsum(axis=0) * rig.electrodes.contact_resistance_sheets[1]
    return np.asarray(gain * (sound_v + delta_v) - sound_v + contacts @ contact_terms_v(rig))


def _fail(rig: ErtRig, voltages: FloatArray, electrode: int, rng: np.random.Generator) -> None:
    """For two weeks the electrode reads junk, ever more often. Then it reads nothing."""
    readings = (rig.readings.electrode_indices == electrode).any(axis=1)
    failed = (DAYS - rng.uniform(30, 330)) / _FAILING_DAYS
    junk = np.ix_(rng.random(len(DAYS)) < failed, readings)
    voltages[junk] = rng.normal(0, voltages[0].std(), voltages[junk].shape)
    voltages[np.ix_(failed >= 1, readings)] = np.nan
