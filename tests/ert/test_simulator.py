import json

import contourpy
import numpy as np
import pytest
from numpy.linalg import norm
from scipy.io import loadmat
from threadpoolctl import threadpool_limits

from training.damage import Area, Crack, Damage, draw_damage
from training.ert.jacobian import contact_jacobian
from training.ert.simulator import ErtSimulator
from training.ert.specimen import draw_specimen


def measure(rig, damages, seed=0):
    return ErtSimulator(rig).measure(damages, np.random.default_rng(seed))


def damages_of(rig, count):
    rng = np.random.default_rng(5)
    return [draw_damage(rig, rng) for _ in range(count)]


@pytest.mark.parametrize("name", ["bracket", "ert-tank"])
def test_a_seed_fixes_each_sample_whatever_follows_and_whatever_the_threads(make_rig, name):
    rig = make_rig(name, simulation={"nodes": 500})
    damages = damages_of(rig, 6)
    with threadpool_limits(1):
        six = measure(rig, damages)
    with threadpool_limits(4):
        three = measure(rig, damages[:3])
    assert six.measurements.shape == (6, *rig.measurement_shape)
    assert six.measurements.dtype == six.baseline.dtype == np.float32
    assert np.array_equal(six.measurements[:3], three.measurements)
    assert np.array_equal(six.baseline, three.baseline)
    assert not np.array_equal(six.baseline, measure(rig, [], seed=1).baseline)


def test_an_intact_sample_reads_zero_even_after_damage(make_rig):
    rig = make_rig("bracket", simulation={"nodes": 500})
    damaged_v, intact_v = measure(rig, [*damages_of(rig, 1), Damage()]).measurements
    assert damaged_v.any()
    assert not intact_v.any()


def test_contacts_drift_by_the_rigs_share(make_rig):
    rig = make_rig("ert-tank", simulation={"nodes": 300})
    per_drift_v = contact_jacobian(draw_specimen(rig, np.random.default_rng(0)), rig.readings)
    drifts = np.linalg.lstsq(per_drift_v, measure(rig, [Damage()] * 20).measurements.T)[0]
    # Three standard errors of a deviation from 640 draws.
    assert drifts.std() == pytest.approx(rig.electrodes.contact_drift, rel=0.085)


def test_a_cut_off_electrode_reads_an_open_circuit(make_rig):
    corner_off = Damage(cracks=(Crack(np.array([(0.1, 0), (0, 0.1)])),))
    simulated = measure(make_rig("ert-shear", simulation={"nodes": 1000}), [corner_off])
    assert np.isfinite(simulated.measurements).all()
    assert simulated.measurements[0, 0] > 1000 * simulated.baseline[0] > 0


@pytest.mark.parametrize("name", ["ert-shear", "ert-flexural"])
def test_differences_match_another_solver(make_rig, test_data, name):
    truth = json.loads((test_data / name / "truth.json").read_text())
    cracked = [index for index, case in enumerate(truth) if case["cracks_m"]]
    damages = [Damage(tuple(Crack(np.array(c)) for c in truth[i]["cracks_m"])) for i in cracked]
    ours_v = measure(make_rig(name), damages).measurements
    theirs_v = np.load(test_data / name / "cases.npz")["delta_v"][cracked]
    # Its cracks are whole cells, so wider and longer than their lines, and its contacts unknown.
    assert np.median(norm(ours_v - theirs_v, axis=1) / norm(theirs_v, axis=1)) < 0.16


@pytest.mark.parametrize("target", [1, 2, 3, 4])
def test_differences_match_the_real_tank(make_rig, test_data, target):
    folder = test_data / "ktc2023"
    classes = loadmat(folder / f"true{target}.mat")["truth"][::-1]
    x_m = (np.arange(256) - 127.5) * 0.23 / 256
    areas = tuple(
        Area(kind, outline_m, ratio)
        for label, kind, ratio in ((1, "void", 0), (2, "wet_patch", 100))
        for outline_m in contourpy.contour_generator(x_m, x_m, 1.0 * (classes == label)).lines(0.5)
    )
    baseline_v = loadmat(folder / "ref.mat")["Uelref"].ravel()
    real_v = loadmat(folder / f"data{target}.mat")["Uel"].ravel() - baseline_v
    misfit_v = measure(make_rig("ert-tank"), [Damage(areas=areas)]).measurements[0] - real_v
    # The water's conductance moved between the measurements, which adds a multiple of the baseline.
    misfit_v -= baseline_v * (misfit_v @ baseline_v) / (baseline_v @ baseline_v)
    # The 2D model's 7.5%, with the conductance and the contacts unknown and drifting.
    assert norm(misfit_v) < 0.2 * norm(real_v)
