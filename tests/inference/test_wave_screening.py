"""The shipped wave model, on records that are faulty or wrong, and with baselines."""

from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from app.inference.bundle import SCREENING_FILE
from app.inference.measurement import Baseline, Measurement
from app.inference.pipeline import assess, baseline_issues
from app.inference.wave.screening import WaveScreen
from app.rigs import find_rig
from training.damage import Crack, Damage
from training.scoring.trials import Trials, cases
from training.simulator import Stream


@pytest.fixture
def name():
    return "wave-plate"


def findings(model, record, *baselines):
    return assess(model, Measurement("signals", record), baselines).findings


def test_a_crack_is_cracked_and_its_plate_without_it_intact(model, plain_cases):
    for case in plain_cases:
        assert findings(model, case.values).verdict == "cracked"
        assert findings(model, case.healed().values).verdict == "intact"


@pytest.mark.parametrize("gain", [-1.0, 1e-25, 1e25])
def test_scale_sign_and_offset_mean_nothing(model, plain_cases, gain):
    record = plain_cases[0].values.astype(float)
    changed = assess(model, Measurement("signals", gain * (record + 3 * record.std())))
    original = assess(model, Measurement("signals", record))
    assert changed.maps == pytest.approx(original.maps, abs=0.01)  # float32 under an offset


@pytest.mark.parametrize("fault", ["missing", "flat", "clipped", "junk", "unplugged"])
def test_dead_receivers_are_named_and_left_out(model, plain_cases, fault):
    dead, case = [3, 30, 41, 77], plain_cases[0]
    for state, verdict in ((case, "cracked"), (case.healed(), "intact")):
        record = state.values.copy()
        peak = np.abs(record[dead]).max(axis=1, keepdims=True)
        noise = np.random.default_rng(0).normal(size=record[dead].shape) * record.std()
        record[dead] = {
            "missing": np.nan,
            "flat": 0.0,
            "clipped": record[dead].clip(-0.4 * peak, 0.4 * peak),
            "junk": noise,
            "unplugged": 0.01 * noise,
        }[fault]
        result = findings(model, record)
        assert (result.verdict, result.quality.dead_sensors) == (verdict, dead)


def test_too_many_dead_receivers_leave_nothing_to_say(model, plain_cases):
    record = plain_cases[0].healed().values.copy()
    record[::4] = np.nan
    assert "21 missing" in findings(model, record).quality.issues[0]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (np.zeros_like, "silent"),
        (lambda x: np.random.default_rng(0).normal(size=x.shape), "noise"),
        (lambda x: x[..., ::-1], "x and y components are swapped"),
        (lambda x: x * [1, -1], "sign is reversed"),
        (lambda x: x.reshape(9, 9, -1, 2).swapaxes(0, 1).reshape(x.shape), "by column"),
        (lambda x: x[::-1], "reverse order"),
        (lambda x: x.swapaxes(0, 1).reshape(x.shape), "axes are in another order"),
        (lambda x: x.repeat(2, axis=1)[:, :2000], "sample rate"),
        (lambda x: x[np.r_[:10, 60, 11:60, 10, 61:81]], "receivers 10 and 60 are swapped"),
    ],
)
def test_a_wrong_record_is_not_judged_nor_a_baseline(model, plain_cases, mistake, cause):
    record = mistake(plain_cases[0].healed().values)
    result = findings(model, record)
    assert result.verdict == "cannot_assess"
    assert cause in result.quality.issues[0]
    assert baseline_issues(model, Baseline(record))


@pytest.fixture
def screen(model, name):
    """With a limit on every statistic, as training sets them."""
    with np.load(find_rig(name).parent / SCREENING_FILE) as arrays:
        return WaveScreen(
            model.rig, dict(arrays), {"reordering": 30} | model.card.thresholds.misfit
        )


@pytest.mark.parametrize("pair", [(4, 5), (31, 40), (12, 14), (70, 79)])
def test_neighbours_that_the_wave_reaches_together_are_found_swapped(screen, plain_cases, pair):
    order = np.arange(81)
    order[list(pair)] = pair[::-1]
    for case in plain_cases[:3]:
        screened = screen.screen(Measurement("signals", case.values[order]), ())
        assert screened.inputs is None
        assert "receivers {} and {} are swapped".format(*pair) in screened.issues[0]


def test_a_junk_receiver_is_named_alone_wherever_it_is(screen, plain_cases):
    record, rng = plain_cases[1].values, np.random.default_rng(0)
    named = 0
    for receiver in range(81):
        junk = record.copy()
        junk[receiver] = record.std() * rng.normal(size=record.shape[1:])
        named += screen.screen(Measurement("signals", junk), ()).dead_sensors == [receiver]
    assert named >= 0.95 * 81


@pytest.fixture
def plates(model):
    """Plates with a crack of 3 mm."""
    damage = Damage((Crack(np.array([[0.043, 0.056], [0.045, 0.0582]]), 0.0007),))
    return list(cases(model.rig, Stream.TEST, Trials(6, 98, per_specimen=1), lambda *_: damage))


def test_the_plates_own_baseline_is_picked_after_gain_delay_and_stretch(model, plates):
    time = np.arange(2000)
    stored = [
        Baseline(plate.baseline.values, f"plate-{index}", datetime(2027, 1, 1 + index, tzinfo=UTC))
        for index, plate in enumerate(plates)
    ]
    for plate, baseline in zip(plates[:3], stored, strict=False):
        for state, verdict in ((plate, "cracked"), (plate.healed(), "intact")):
            record = -0.7 * CubicSpline(time, state.values, axis=1)((0.995 * time - 6).clip(0))
            result = findings(model, record, *stored)
            assert (result.verdict, result.baseline.id) == (verdict, baseline.id)
            assert result.baseline.measured_at == baseline.measured_at


def test_a_baseline_shortens_what_can_be_missed(model, plates):
    healed = plates[0].healed()
    paired = findings(model, healed.values, healed.baseline)
    assert paired.detectable_length_m < findings(model, healed.values).detectable_length_m


def test_another_plates_baseline_makes_no_crack(model, plates):
    for plate in plates:
        others = [other.baseline for other in plates if other is not plate]
        result = findings(model, plate.healed().values, *others)
        assert (result.verdict, result.baseline) == ("intact", None)
        assert "answered without one" in result.quality.issues[0]


def test_a_cracked_record_is_not_its_own_baseline(model, plain_cases):
    record = plain_cases[0].values
    result = findings(model, record, Baseline(record))
    assert (result.verdict, result.baseline) == ("cracked", None)


@pytest.mark.parametrize("offset", [0, 30])
def test_a_loose_baseline_promises_no_more_than_none(model, plates, offset):
    healed, rng = plates[0].healed(), np.random.default_rng(0)
    record, baseline = (
        healed.clean + healed.clean.std() * (offset + 0.04 * rng.normal(size=healed.clean.shape))
        for _ in range(2)
    )
    alone = findings(model, record).detectable_length_m
    assert findings(model, record, Baseline(baseline)).detectable_length_m >= alone
