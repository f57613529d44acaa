"""Screening of rigs that need a baseline."""

from functools import cache

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from app.inference.wave.paths import needs_baseline
from app.rigs import find_rig, load_rig
from training.damage import Crack, Damage
from training.noise import with_noise
from training.scoring.trials import Case
from training.simulator import simulator_for
from training.wave.path_delay_and_sum import Focus, echo_peaks_m

CRACK = Damage((Crack(np.array([[0.24, 0.26], [0.27, 0.24]])),))


@cache
def cracked(bench_of, kind, seed=1):
    rig, rng = bench_of(kind).rig, np.random.default_rng(seed)
    simulated = simulator_for(rig).measure([CRACK], rng)
    return Case(rig, CRACK, simulated.measurements[0], simulated.baseline, rng)


@pytest.fixture
def bench(benches):
    return benches("discs in turn")


@pytest.fixture
def case(benches):
    return cracked(benches, "discs in turn")


def echo_error(screened, expected):
    """How far the network's input is from another, over that one's size, on the living paths."""
    alive = screened.inputs["alive"] > 0
    ours, theirs = (each.inputs["residual"][alive] for each in (screened, expected))
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def test_only_a_dense_array_does_without_a_baseline(rigs, any_kind):
    assert needs_baseline(rigs(any_kind))
    assert not needs_baseline(load_rig(find_rig("wave-plate")))


def test_a_crack_stands_above_the_noise_and_a_sound_plate_does_not(benches, any_kind):
    bench, case = benches(any_kind), cracked(benches, any_kind)
    damaged, sound = (bench.screen(c.values, case.baseline.values) for c in (case, case.healed()))
    assert (damaged.issues, sound.issues, sound.dead_sensors) == ([], [], [])
    assert sound.change < bench.limits.change["baseline"] < damaged.change
    alive = sound.inputs["alive"] > 0
    in_noises = sound.inputs["residual"][alive] / sound.inputs["noise"][alive][:, None, None]
    # Record and baseline each bring the noise, √2 in all, but for the crosstalk and the end.
    assert 0.9 < in_noises.std() < 1.7


def test_without_a_baseline_it_says_that_it_needs_one(bench, case):
    screened = bench.screen(case.healed().values)
    assert screened.inputs is None
    assert "needs a baseline" in screened.issues[0]


def test_the_discs_gain_and_ringing_cancel(bench, benches, case):
    other = cracked(benches, "discs in turn", seed=2)
    ours, theirs = (bench.screen(c.values, c.baseline.values) for c in (case, other))
    first_echoes = np.s_[..., :45]
    a, b = (each.inputs["residual"][first_echoes].ravel() for each in (ours, theirs))
    # Another lattice cuts the crack a little differently. With the ringing left in, this is near 0.
    assert np.corrcoef(a, b)[0, 1] > 0.8


def test_delay_and_sum_finds_the_crack(bench, case):
    residual = bench.screen(case.values, case.baseline.values).inputs["residual"]
    peak_m = echo_peaks_m(case.rig, residual, Focus(False, 0.2, 0.01))[0]
    # Under half a P wavelength.
    assert np.linalg.norm(peak_m - CRACK.cracks[0].points_m.mean(axis=0)) < 0.03


def test_what_the_drive_leaves_is_ignored(bench, case):
    expected = bench.screen(case.values, case.baseline.values)
    for junk in (np.nan, 0, 1e6):
        screened = bench.screen(np.where(case.rig.usable, case.values, junk), case.baseline.values)
        assert screened.dead_sensors == []
        assert echo_error(screened, expected) == 0


@pytest.mark.parametrize("delay", [0, 1.3, 3, -2.5])
def test_gains_sign_offset_and_trigger_make_no_change(bench, case, delay):
    rng, time = np.random.default_rng(3), np.arange(case.rig.record.samples)
    quiet = np.where(case.rig.usable, case.clean_baseline, 0)
    record = CubicSpline(time, quiet, axis=2)((0.998 * time - delay).clip(0))
    record = with_noise(case.rig, record, record, rng)
    record *= -1e9 * rng.uniform(0.7, 1.4, (8, 1, 1, 1)) * rng.uniform(0.8, 1.2, (8, 1, 1))
    screened = bench.screen(record + 10 * record.std(), case.baseline.values)
    assert screened.inputs
    assert screened.change < bench.limits.change["baseline"]


@pytest.mark.parametrize("fault", ["missing", "flat", "clipped", "junk", "unplugged"])
@pytest.mark.parametrize("side", ["hearing", "sending", "both"])
def test_a_dead_disc_is_named_and_its_paths_left_out(bench, case, fault, side):
    record, usable = case.values, case.rig.usable
    noise = np.random.default_rng(0).normal(size=record.shape) * record[usable].std()
    peak = np.abs(record * usable).max(axis=2, keepdims=True)
    broken = {
        "missing": np.nan,
        "flat": 0.0,
        "clipped": record.clip(-0.3 * peak, 0.3 * peak),
        "junk": noise,
        "unplugged": 0.01 * noise,
    }[fault]
    lost = np.zeros((8, 8, 1, 1), bool)
    lost[:, 5] |= side != "sending"
    lost[5] |= side != "hearing"
    screened = bench.screen(np.where(lost, broken, record), case.baseline.values)
    assert (screened.dead_sensors, screened.lost_sensors) == ([5], 1)
    assert screened.inputs["alive"].sum() == 21
    without = bench.screen(np.where(lost, np.nan, record), case.baseline.values)
    assert echo_error(screened, without) < 1e-3  # Scaled otherwise, so rounded otherwise.


def test_two_dead_discs_of_eight_are_too_many(bench, case):
    record = case.healed().values
    record[:, [1, 4]] = np.nan
    screened = bench.screen(record, case.baseline.values)
    assert (screened.inputs, screened.dead_sensors) == (None, [1, 4])


SWAP = [0, 4, 2, 3, 1, 5, 6, 7]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (np.zeros_like, "silent"),
        (lambda x: np.random.default_rng(0).normal(size=x.shape), "noise"),
        (lambda x: x[SWAP][:, SWAP], "receivers 1 and 4 are swapped"),
        (lambda x: x[:, ::-1], "reverse order"),
        (lambda x: x[::-1], "reverse order"),
        (lambda x: x.repeat(2, axis=2)[:, :, :220], "sample rate"),
    ],
)
def test_a_mistake_is_refused_even_if_the_baseline_shares_it(bench, case, mistake, cause):
    screened = bench.screen(mistake(case.healed().values), mistake(case.baseline.values))
    assert screened.inputs is None
    assert cause in screened.issues[0]


def test_with_one_shot_a_swap_shows_against_the_baseline(benches):
    case = cracked(benches, "one disc sends")
    for pair in ([0, 4], [1, 3], [5, 6]):  # Each at one distance from the sender.
        record = case.healed().values
        record[pair] = record[pair[::-1]]
        screened = benches("one disc sends").screen(record, case.baseline.values)
        assert screened.inputs is None
        assert "receivers {} and {} are swapped".format(*pair) in screened.issues[0]


def test_only_the_plates_own_baseline_will_do(bench, benches, case):
    other = cracked(benches, "discs in turn", seed=2).baseline.values
    assert bench.screen(case.values, other, case.baseline.values).baseline.values is not other
    for wrong, reason in ((other, "another structure's"), (case.values, "copy")):
        screened = bench.screen(case.values, wrong)
        assert screened.inputs is None
        assert reason in screened.issues[0]


def test_a_baseline_from_the_other_source_is_no_match(benches):
    kind = "a pulse from either force"
    cases = [cracked(benches, kind, seed) for seed in range(1, 5)]
    paths = [benches(kind).screen(c.values, c.baseline.values).inputs["alive"] for c in cases]
    other = next(c for c, alive in zip(cases, paths, strict=True) if not np.vdot(alive, paths[0]))
    screened = benches(kind).screen(cases[0].values, other.baseline.values)
    assert "None shares this record's source" in screened.issues[0]
