"""Small rigs that need a baseline, each with its screening computed from a few specimens."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

from app.inference.measurement import Baseline, Measurement
from app.inference.model import screen_for
from app.rigs import WaveRig
from training import methods
from training.damage import draw_training_damage
from training.dataset import Samples, compact_records
from training.limits import screening_limits
from training.simulator import simulator_for

STEEL = {"young_pa": 210e9, "poisson_ratio": 0.29, "density_kg_m3": 7850, "thickness_m": 0.003}
SQUARE_M = [[0, 0], [0.4, 0], [0.4, 0.4], [0, 0.4]]
BURST = {"kind": "tone_burst", "frequency_hz": 80e3, "cycles": 2}


def ring_m(count, radius_m=0.15):
    turns = np.exp(2j * np.pi * np.arange(count) / count)
    return (0.2 + radius_m * np.column_stack([turns.real, turns.imag])).tolist()


def discs(positions_m):
    return {
        "receivers": {"components": ["strain"], "positions_m": positions_m},
        "discs": {"diameter_m": 0.01},
        "waveform": BURST,
    }


FORCES = [
    {"position_m": [0, 0.2], "direction": [1, 0]},
    {"position_m": [0.2, 0], "direction": [0, 1]},
]
TABLES = {
    "discs in turn": discs(ring_m(8)),
    "more discs than are used": discs(ring_m(20)),
    "one disc sends": discs(ring_m(7)) | {"sources": [{"position_m": ring_m(7)[2]}]},
    "a hole, voids and absorbing edges": discs(ring_m(4))
    | {
        "specimen": {"polygon_m": SQUARE_M, "holes": [{"centre_m": [0.2, 0.2], "radius_m": 0.04}]},
        "edges": {"outline": "absorbing"},
        "damage": {"areas": {"diameter_m": [0.03, 0.06]}},
    },
    "a pulse from either force": {"sources": FORCES, "receivers": {"positions_m": ring_m(12)}},
    "forces in turn": {
        "sources": FORCES,
        "receivers": {"components": ["y"], "positions_m": ring_m(6)},
        "waveform": BURST,
        "record": {"sample_rate_hz": 1e6, "samples": 220, "shots": "each"},
    },
}


@cache
def rig_of(kind):
    common = {
        "method": "wave",
        "specimen": {"polygon_m": SQUARE_M},
        "material": STEEL,
        "record": {"sample_rate_hz": 1e6, "samples": 220},
        "damage": {"cracks": {"length_m": [0.02, 0.05]}},
        "map": {"cells": [40, 40]},
        "simulation": {"nodes": 2500},
    }
    return WaveRig.model_validate(common | TABLES[kind])


@dataclass(frozen=True)
class Bench:
    rig: WaveRig
    arrays: dict
    samples: Samples
    limits: object

    @property
    def batches(self):
        return methods.batches_of(self.rig, self.arrays, self.samples)

    def screen(self, record, *baselines):
        screen = screen_for(self.rig, self.arrays, self.limits.misfit)
        return screen.screen(Measurement("signals", record), [Baseline(b) for b in baselines])


@cache
def bench_of(kind, each=12):
    rig, rng = rig_of(kind), np.random.default_rng(0)
    specimens = 2 if rig.shots > 8 else 4
    damages = [[draw_training_damage(rig, rng) for _ in range(each)] for _ in range(specimens)]
    simulated = [simulator_for(rig).measure(some, rng) for some in damages]
    samples = Samples(
        np.concatenate([compact_records(rig, one.measurements) for one in simulated]),
        np.stack([compact_records(rig, one.baseline) for one in simulated]),
        np.repeat(np.arange(specimens), each),
        np.stack([d.cells(rig.grid)[: rig.map_layers] for some in damages for d in some]),
    )
    arrays = methods.screening_arrays(rig, samples)
    return Bench(rig, arrays, samples, screening_limits(methods.batches_of(rig, arrays, samples)))


def pytest_generate_tests(metafunc):
    """A test that takes `any_kind` runs on every rig."""
    if "any_kind" in metafunc.fixturenames:
        metafunc.parametrize("any_kind", TABLES)


@pytest.fixture(scope="session")
def benches():
    return bench_of


@pytest.fixture(scope="session")
def rigs():
    return rig_of
