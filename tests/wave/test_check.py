import numpy as np
import pytest

from training.check import wave_traces
from training.check.wave import check_wave
from training.check.wave_traces import Responses
from training.errors import TrainingError
from training.wave.simulator import WaveSimulator

# Half the example's frequency, for an eighth of the work.
SLOW = {"waveform": {"frequency_hz": 50e3, "cycles": 2}, "record": {"samples": 320}}
YOUNG_PA = 210e9


@pytest.fixture(scope="module", autouse=True)
def simulate_each_rig_once():
    simulate, done = Responses.simulate, {}

    def remembered(band, ratio):
        key = band.rig.model_dump_json(), ratio
        if key not in done:
            done[key] = simulate(band, ratio)
        return done[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Responses, "simulate", remembered)
        patch.setattr(wave_traces, "_FINER", 2.0)
        yield


@pytest.fixture(scope="module")
def rig(make_piezo_rig):
    return make_piezo_rig(**SLOW, simulation={"nodes": 6000})


@pytest.fixture(scope="module")
def measure(make_piezo_rig):
    """A noisy record of a plate that differs from the rig's, on another lattice."""

    def record(speed_ratio=1.0, noise_seed=0, edges=None, **material):
        material |= {"young_pa": YOUNG_PA * speed_ratio**2, "speed_variation": 0.0}
        true = make_piezo_rig(
            **SLOW, material=material, edges=edges or {}, simulation={"nodes": 14_000}
        )
        signals = WaveSimulator(true).measure([], np.random.default_rng(1)).baseline
        noise = np.random.default_rng(noise_seed).normal(size=signals.shape)
        return signals + 0.01 * signals[true.usable].std() * noise

    return record


@pytest.fixture(scope="module")
def signals(measure):
    return measure(1.08)


def texts(report):
    return sorted(fault.text.split(":")[0].rstrip(".") for fault in report.faults)


@pytest.mark.parametrize(("speed_ratio", "damping_per_s"), [(0.85, 500.0), (1.15, 4000.0)])
def test_speed_and_damping_are_fitted(rig, measure, speed_ratio, damping_per_s):
    report = check_wave(rig, 1e7 * measure(speed_ratio, damping_per_s=damping_per_s)[None] + 3)
    assert report.fits
    assert not report.faults
    assert report.misfit_fitted < 0.3 * report.misfit_as_stated
    # 0.3% in speed, and a tenth in the last echo's size: the two lattices differ by that much.
    keys = report.rig_keys
    assert keys["material.young_pa"] == pytest.approx(YOUNG_PA * speed_ratio**2, rel=0.006)
    assert keys["material.damping_per_s"] == pytest.approx(damping_per_s, abs=350)


def test_a_wrong_poisson_ratio_is_found(rig, measure):
    report = check_wave(rig, measure(poisson_ratio=0.22)[None])
    assert report.rig_keys["material.poisson_ratio"] == pytest.approx(0.22, abs=0.011)  # A step.
    assert report.rig_keys["material.young_pa"] == pytest.approx(YOUNG_PA, rel=0.015)


def test_faults_of_whole_discs_are_named_together(rig, signals):
    order = [0, 5, 2, 3, 4, 1, 6, 7]
    faulty = signals[order][:, order]
    faulty[2] *= -1
    faulty[:, 2] *= -1
    noise = np.random.default_rng(0).normal(0, 0.01 * signals[rig.usable].std(), signals.shape)
    faulty[7], faulty[:, 7] = noise[7], noise[:, 7]
    report = check_wave(rig, faulty[None])
    assert texts(report) == ["Disc 2 is reversed", "Disc 7 is dead", "Discs 1 and 5 are swapped"]
    assert {fault.sensors for fault in report.faults} == {(2,), (7,), (1, 5)}


def test_faults_of_one_side_are_named_as_such(rig, signals):
    faulty = signals[[0, 1, 2, 3, 4, 5, 7, 6]][:, [1, 2, 0, 3, 4, 5, 6, 7]]
    faulty[:, 4] = np.nan
    faulty[0, 3, 100:103] = faulty[:, :, 310:] = np.nan
    assert texts(check_wave(rig, faulty[None])) == [
        "Receiver 4 is dead",
        "Receivers 0, 2 and 1 are swapped",
        "Shots 6 and 7 are swapped",
    ]


def test_the_wrong_edges_do_not_fit_and_blame_no_lead(rig, measure):
    report = check_wave(rig, measure(edges={"outline": "clamped"})[None])
    assert not (report.fits or report.faults or report.rig_keys)


def test_absorbing_edges_give_the_speed_but_no_damping(make_piezo_rig, measure):
    edges = {"outline": "absorbing"}
    rig = make_piezo_rig(**SLOW, edges=edges, simulation={"nodes": 6000})
    report = check_wave(rig, measure(0.9, edges=edges)[None])
    assert report.rig_keys == {"material.young_pa": pytest.approx(0.81 * YOUNG_PA, rel=0.01)}


def test_repeats_give_noise_and_drift_apart(rig, measure):
    report = check_wave(rig, np.stack([measure(1 + 0.002 * i, i) * 1.05**i for i in range(3)]))
    # The part of the drift that a stretch of time can't describe adds a little to the noise.
    assert report.rig_keys["noise.share_of_rms"] == pytest.approx(0.01, rel=0.25)
    speed, gain = (figure.value for figure in report.drift)
    assert speed == pytest.approx(0.004, rel=0.1)
    assert gain == pytest.approx(1.05**2 - 1, abs=0.02)  # A stiffer plate also strains less.


@pytest.mark.parametrize("value", [0.0, 7.0, np.nan])
def test_an_empty_record_is_refused(rig, value):
    with pytest.raises(TrainingError, match="too little to fit"):
        check_wave(rig, np.full((1, *rig.measurement_shape), value))


def test_another_solvers_records_fit_and_their_faults_are_named(plate_rig, test_data):
    records = np.stack([np.load(test_data / f"wave-plate/0{i}.npy") for i in (1, 0, 2)])
    for record in records.astype(float):
        report = check_wave(plate_rig, record[None])
        assert report.fits
        assert not report.faults
        assert report.rig_keys["material.young_pa"] == pytest.approx(5e9, rel=0.006)  # As above.
    assert "2 of the 3 records" in check_wave(plate_rig, records.astype(float)).notes[-1]
    faulty = records[0].astype(float)
    faulty[[10, 11]], faulty[70], faulty[60] = faulty[[11, 10]], faulty[70, :, ::-1].copy(), 0
    faulty[50, :, 1] *= -1
    assert texts(check_wave(plate_rig, faulty[None])) == [
        "Receiver 50 (y) is reversed",
        "Receiver 60 is dead",
        "Receivers 10 and 11 are swapped",
        "Receivers 70 (x) and 70 (y) are swapped",
    ]
