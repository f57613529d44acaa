import numpy as np
import pytest

from training.damage import Crack, Damage
from training.wave import explicit
from training.wave.explicit import ExplicitSolver
from training.wave.implicit import newmark_record
from training.wave.plate import build_plate

CRACKED = Damage((Crack(np.array([(0.03, 0.035), (0.05, 0.06), (0.07, 0.062)]), 0.001),))


def solver_for(rig, jitter=0.15):
    return ExplicitSolver(build_plate(rig, np.random.default_rng(0), jitter))


def energy_j(solver, step):
    """What central differences conserve, between a step and the next."""
    times_s = solver.timeline.times_s[step : step + 2]
    early_m, late_m = np.nan_to_num(solver.frames(CRACKED, 0, times_s)).astype(float)
    kinetic_j = solver.mass_kg @ (((late_m - early_m) / solver.timeline.step_s) ** 2).sum(1) / 2
    stiffness_n_m = solver.plate.springs.matrix(solver.plate.cut(CRACKED).whole)
    return kinetic_j + early_m.ravel() @ stiffness_n_m @ late_m.ravel() / 2


@pytest.mark.parametrize("poisson_ratio", [0.2, 1 / 3])
def test_energy_is_conserved_without_damping(make_rig, poisson_ratio):
    rig = make_rig(
        material={"poisson_ratio": poisson_ratio},
        waveform={"kind": "impulse"},
        record={"sample_rate_hz": 5e6, "samples": 15_000},
    )
    solver = solver_for(rig, jitter=0.2)
    # float32 rounding, over some 3,000 steps.
    assert energy_j(solver, -20) / energy_j(solver, 20) == pytest.approx(1, abs=1e-4)


def test_damping_takes_energy_at_twice_its_rate(make_rig):
    record = {"sample_rate_hz": 5e6, "samples": 3000}
    solver = solver_for(make_rig(material={"damping_per_s": 3000.0}, record=record))
    elapsed_s = solver.timeline.times_s[-20] - solver.timeline.times_s[150]
    rate = np.log(energy_j(solver, 150) / energy_j(solver, -20)) / (2 * elapsed_s)
    assert rate == pytest.approx(3000, rel=0.02)  # Only the kinetic half is damped, so it ripples.


def test_source_and_receiver_can_change_places(make_rig, misfit):
    points_m = [(0.0, 0.047), (0.0513, 0.0611)]  # One on the edge, one beside the crack.
    rig = make_rig(
        material={"poisson_ratio": 0.2, "damping_per_s": 2000.0},
        sources=[
            {"position_m": points_m[0], "direction": (1, 0)},
            {"position_m": points_m[1], "direction": (0, 3)},
        ],
        receivers={"positions_m": [*points_m, (0.02, 0.02), (0.08, 0.08)]},
    )
    solver = solver_for(rig)
    there_m, back_m = (solver.records([CRACKED], source)[0] for source in (0, 1))
    assert misfit(there_m[1, :, 1], back_m[0, :, 0]) < 1e-4  # float32 rounding.


@pytest.mark.parametrize("material", [{}, {"poisson_ratio": 0.2, "damping_per_s": 5000.0}])
def test_it_agrees_with_newmark(make_rig, misfit, material):
    solver = solver_for(make_rig(material=material))
    expected_m = newmark_record(solver.plate, CRACKED, 1)
    # The step's phase error, (ω Δt)² ω t / 24, is 0.03 rad at 25 kHz by the record's end.
    assert misfit(solver.records([CRACKED], 1)[0], expected_m) < 0.03


def test_a_stable_step_costs_little_mass_or_time(plate_rig):
    solver = solver_for(plate_rig, jitter=0.2)
    assert solver.mass_kg.sum() == pytest.approx(0.02, rel=1e-3)  # That is 0.05% in wave speed.
    # A regular lattice's limit is 0.55 µs, and this one's stiffest particle would halve it.
    assert solver.timeline.step_s > 0.35e-6


def test_frames_show_what_receivers_hear(make_rig, misfit):
    solver = solver_for(make_rig())
    samples = np.array([0, 333, 999])
    frames_m = solver.frames(CRACKED, 2, samples / 5e6)
    setup = solver.plate.setup(CRACKED)
    assert (np.isnan(frames_m).any(axis=(0, 2)) == ~setup.cut.alive).all()
    listen = setup.receivers.matrix(frames_m.shape[1])
    heard_m = [(listen @ np.nan_to_num(frame_m).ravel()).reshape(-1, 2) for frame_m in frames_m]
    record_m = solver.records([CRACKED], 2)[0]
    assert misfit(np.stack(heard_m, axis=1), record_m[:, samples]) < 1e-5  # float32 rounding.
    with pytest.raises(ValueError, match="times_s: expected times from 0 to"):
        solver.frames(CRACKED, 2, [1.0])


@pytest.mark.parametrize(("tile_spacings", "steps"), [(1, 5), (3, 16), (7, 40)])
def test_tiles_change_no_result(make_rig, monkeypatch, tile_spacings, steps):
    def records_m(tile_spacings, steps):
        monkeypatch.setattr(explicit, "_TILE_SPACINGS", tile_spacings)
        monkeypatch.setattr(explicit, "_SWEEP_STEPS", steps)
        return solver_for(make_rig()).records([Damage(), CRACKED], 1)

    assert (records_m(tile_spacings, steps) == records_m(1000, 1)).all()


def test_it_is_central_differences_on_the_stiffness_matrix(make_rig, misfit):
    solver = solver_for(make_rig(waveform={"kind": "impulse"}))
    plate, timeline, setup = solver.plate, solver.timeline, solver.plate.setup(CRACKED)
    stiffness_n_m, nodes = plate.springs.matrix(setup.cut.whole), len(solver.mass_kg)
    shares = setup.sources.matrix(nodes)[:2].sum(axis=0).reshape(-1, 2)
    listen = setup.receivers.matrix(nodes)
    yield_m_n = (~plate.supports.clamped * timeline.step_s**2 / solver.mass_kg)[:, None]
    now_m = before_m = np.zeros((nodes, 2))
    heard_m = []
    for force_n in timeline.force_n:
        heard_m.append((listen @ now_m.ravel()).reshape(-1, 2))
        net_n = force_n * shares - (stiffness_n_m @ now_m.ravel()).reshape(-1, 2)
        now_m, before_m = 2 * now_m - before_m + yield_m_n * net_n, now_m
    to_samples = timeline.interpolation(np.arange(1000) / 5e6).toarray()
    expected_m = to_samples @ np.stack(heard_m, axis=1)
    assert misfit(solver.records([CRACKED], 0)[0], expected_m) < 2e-5  # float32, over 200 steps.
