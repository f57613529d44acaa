import numpy as np
import pytest
from scipy.special import hankel2, j1

from training.damage import Crack, Damage
from training.wave.explicit import ExplicitSolver
from training.wave.implicit import newmark_record
from training.wave.plate import build_plate

CRACKED = Damage((Crack(np.array([(0.2, 0.2), (0.24, 0.23)])),))
CENTRE = {"position_m": (0.25, 0.25)}
ANGLES = np.linspace(0, 2 * np.pi, 7, endpoint=False)
RAYS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
RING_M = (0.25 + 0.12 * RAYS).tolist()
DIRECT = 68  # Samples before the first echo reaches the ring.


def solver_for(rig):
    return ExplicitSolver(build_plate(rig, np.random.default_rng(0)))


def exact_strain(rig, distance_m):
    """What one disc reads of another in an endless plate."""
    material, radius_m = rig.material, rig.discs.diameter_m / 2
    omega = 2 * np.pi * np.fft.rfftfreq(4096, 1 / rig.record.sample_rate_hz)[1:]
    k = omega / material.p_speed_m_s
    stiffness_n_m = material.density_kg_m3 * material.thickness_m * material.p_speed_m_s**2
    sent = k * j1(k * radius_m) * hankel2(0, k * distance_m) / (4j * stiffness_n_m)
    heard = sent * 2 * j1(k * radius_m) / (k * radius_m)
    return np.fft.irfft(np.fft.rfft(rig.burst, 4096) * np.append(0, heard))[: rig.record.samples]


@pytest.mark.parametrize("diameter_m", [0.001, 0.01, 0.025])
def test_discs_hear_the_exact_wave_in_every_direction(make_piezo_rig, misfit, diameter_m):
    rig = make_piezo_rig(
        sources=[CENTRE],
        receivers={"positions_m": RING_M},
        discs={"diameter_m": diameter_m},
        material={"damping_per_s": 0.0},
    )
    strains = solver_for(rig).records([Damage()], 0)[0, :, :DIRECT, 0]
    for strain in strains:
        # No gain or delay is fitted. Arriving 2% early would alone leave 0.28.
        assert misfit(strain, exact_strain(rig, 0.12)[:DIRECT]) < 0.15


def test_a_disc_sends_no_shear_wave(make_piezo_rig):
    rig = make_piezo_rig(
        sources=[CENTRE], receivers={"positions_m": RING_M, "components": ["x", "y"]}
    )
    moves_m = solver_for(rig).records([Damage()], 0)[0, :, :DIRECT]
    radial, sideways = (np.vecdot(moves_m, d[:, None]) for d in (RAYS, RAYS[:, ::-1] * (-1, 1)))
    # What is left comes from the lattice's disorder.
    assert np.linalg.norm(sideways) < 0.08 * np.linalg.norm(radial)


def test_the_shot_that_reciprocity_gives_is_the_marched_one(make_piezo_rig, misfit):
    solver = solver_for(make_piezo_rig(edges={"absorbing_m": [[(0, 0), (0.5, 0)]]}))
    records = solver.shots([Damage(), CRACKED], range(8))
    assert misfit(records, records.swapaxes(1, 2)) < 1e-4  # float32 rounding.
    assert misfit(records[1, 7, :7], solver.records([CRACKED], 7)[0, :7]) < 1e-4


def test_sharing_lanes_among_shots_changes_no_result(make_piezo_rig):
    solver = solver_for(make_piezo_rig(simulation={"nodes": 5000}, record={"samples": 140}))
    together = solver.shots([CRACKED, Damage()] * 5, [4, 1, 2, 6])
    assert (together[8, 3] == solver.records([CRACKED], 6)[0]).all()
    assert (together[1, 1] == solver.records([Damage()], 1)[0]).all()


def test_newmark_agrees_on_discs_forces_and_dashpots(make_piezo_rig, misfit):
    rig = make_piezo_rig(
        sources=[CENTRE, {"position_m": (0.0, 0.2), "direction": (2, 1)}],
        edges={"outline": "absorbing"},
        waveform={"frequency_hz": 25e3, "cycles": 2},
        simulation={"nodes": 4000},
    )
    solver = solver_for(rig)
    for source in (0, 1):
        expected = newmark_record(solver.plate, CRACKED, source, step_s=0.5e-6)
        # The two steps' phase errors add up to 0.03 rad over a crossing.
        assert misfit(solver.records([CRACKED], source)[0], expected) < 0.05
