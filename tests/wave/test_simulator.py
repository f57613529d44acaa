import json

import numpy as np
import pytest

from training.damage import Crack, Damage, draw_damage
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate
from training.wave.simulator import WaveSimulator


def test_a_result_depends_on_the_seed_and_its_own_damage_alone(make_rig):
    rig = make_rig(material={"speed_variation": 0.02})
    simulator, rng = WaveSimulator(rig), np.random.default_rng(0)
    damages = [draw_damage(rig, rng) for _ in range(simulator.samples_per_specimen - 1)]
    damages.append(Damage())
    every = simulator.measure(damages, np.random.default_rng(1))
    assert every.measurements.shape == (len(damages), *rig.measurement_shape)
    assert every.measurements.dtype == np.float32
    assert (every.measurements[-1] == every.baseline).all()
    alone = simulator.measure([damages[20]], np.random.default_rng(1))
    assert (alone.measurements[0] == every.measurements[20]).all()
    assert (alone.measurements[0] != alone.baseline).any()
    assert (simulator.measure([], np.random.default_rng(2)).baseline != every.baseline).any()


@pytest.mark.parametrize(
    "specimen",
    [
        {"centre_m": (0.05, 0.05), "radius_m": 0.05},
        {
            "polygon_m": [(0, 0), (0.3, 0.04), (0, 0.1)],
            "holes": [{"centre_m": (0.1, 0.04), "radius_m": 0.001}],
        },
    ],
)
def test_any_outline_stays_stable_when_cut_to_pieces(make_rig, specimen):
    rig = make_rig(
        specimen=specimen,
        edges={},
        sources=[{"position_m": (0.0, 0.05), "direction": (1, 1)}],
        receivers={"positions_m": [(0.0, 0.05), (0.03, 0.05), (0.06, 0.03), (0.03, 0.07)]},
        waveform={"kind": "tone_burst", "frequency_hz": 50e3, "cycles": 2},  # Nothing drifts off.
        record={"sample_rate_hz": 1e6, "samples": 3000},
        damage={"cracks": {"count": (4, 8), "length_m": (0, 0.1), "width_m": (0, 0.004)}},
    )
    rng = np.random.default_rng(0)
    simulated = WaveSimulator(rig).measure([draw_damage(rig, rng) for _ in range(15)], rng)
    # A small piece keeps all the energy, but an unstable march would overflow.
    assert np.abs(simulated.measurements).max() < 30 * np.abs(simulated.baseline).max()


@pytest.mark.parametrize("source", range(3))
def test_records_match_a_continuum_solvers(plate_rig, test_data, misfit, source):
    folder = test_data / "wave-plate"
    truth = json.loads((folder / "truth.json").read_text())
    names = [f"{source + offset:02d}.npy" for offset in (0, 3, 6, 9)]
    damages = [
        Damage(tuple(Crack(np.array(line_m), 0.0007) for line_m in truth[name]["cracks_m"]))
        for name in names
    ]
    plate = build_plate(plate_rig, np.random.default_rng(source))
    intact_m, *cracked_m = ExplicitSolver(plate).records(damages, source)
    expected_m, *others_m = (1e-9 * np.load(folder / name).astype(float) for name in names)
    # No gain is fitted. The lattice's dispersion sets these limits: a 1% error in speed fails them.
    assert misfit(intact_m, expected_m, cutoff=50e3 / 10e6) < 0.05
    assert misfit(intact_m, expected_m, cutoff=100e3 / 10e6) < 0.15
    for found_m, other_m in zip(cracked_m, others_m, strict=True):
        # Each tip is uncertain by half a spacing, and scattering goes as the length squared.
        assert misfit(found_m - intact_m, other_m - expected_m, cutoff=50e3 / 10e6) < 0.3
