"""Sizing and scoring, against a clock that the test moves."""

import numpy as np
import pytest

from app.rigs import find_rig, load_rig
from training import clock as clock_module
from training.clock import Clock
from training.plan import Effort, Needs, Sizer, least_cases
from training.scoring.trials import Trials, cases
from training.simulator import Stream
from training.supply import Supply
from training.workers import open_workers


@pytest.fixture
def wait(monkeypatch):
    """Time stands still but for calls of this."""
    now = [0.0]
    monkeypatch.setattr(clock_module, "monotonic", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def sized(name, folder, wait, sample_s, sample_bytes=1000, **effort):
    """How many samples a build simulates, and what share of the fit's deadline that takes."""
    needs = Needs.of(load_rig(find_rig(name)), Effort(**effort))
    np.savez(folder / "specimen-000000.npz", labels=np.zeros((1, sample_bytes), bool))
    clock = Clock(needs.effort.allowed_s - needs.scoring_s)
    sizer, done = Sizer(needs, clock, folder), 0
    while done < needs.samples:
        wait(1000 * sample_s(clock))
        done += 1000
        if done >= sizer(done):
            break
    return done, clock.spent_s / clock.allowed_s


def test_cheap_samples_stop_at_enough_and_more_minutes_buy_more(tmp_path, wait):
    usual, share = sized("ert-shear", tmp_path, wait, lambda _: 1e-4)
    assert 150_000 <= usual <= 400_000
    assert share < 0.1
    assert sized("ert-shear", tmp_path, wait, lambda _: 1e-4, minutes=60)[0] >= 1.9 * usual


def test_dear_samples_leave_the_fit_its_time_even_if_the_machine_slows(tmp_path, wait):
    steady, share = sized("wave-plate", tmp_path, wait, lambda _: 0.01)
    assert 0.2 < share < 0.51  # The limit is a half, and a step of this test is under 0.01.
    slowed, share = sized("wave-plate", tmp_path, wait, lambda c: 0.01 if c.spent_s < 100 else 0.04)
    assert slowed < 0.7 * steady
    assert share < 0.54  # A slow step is 0.03.


def test_large_samples_stop_at_three_gigabytes(tmp_path, wait):
    assert sized("wave-plate", tmp_path, wait, lambda _: 1e-4, sample_bytes=10**6)[0] <= 3000


def test_only_saved_time_counts_after_an_interruption(tmp_path, wait):
    first = Clock(100).kept_in(tmp_path / "spent")
    wait(30)
    first.save()
    wait(500)
    assert Clock(100).kept_in(tmp_path / "spent").left_s == 70


def test_a_series_of_cases_stops_at_half_its_measures_time(rig_files, wait):
    supply = Supply(clock=Clock(100))
    for _ in cases(load_rig(rig_files["ert"]), Stream.TEST, Trials(2000, 0, 10, supply)):
        wait(1)
    assert supply.drawn == {"test": 50}


def test_cases_simulated_in_other_processes_are_the_same(rig_files):
    def values(supply):
        drawn = cases(load_rig(rig_files["ert"]), Stream.TEST, Trials(40, 0, 4, supply))
        return [case.values for case in drawn]

    with open_workers(2) as workers:
        np.testing.assert_equal(values(Supply(workers)), values(Supply()))


def test_a_late_build_still_measures_each_region_where_cases_are_cheap(rig_files):
    skin, plate = (load_rig(rig_files[method]) for method in ("ert", "wave"))
    trials = Trials(2000, supply=Supply(clock=Clock(0), least_cases=least_cases(skin)))
    assert 100 < len(list(cases(skin, Stream.TEST, trials))) < 200
    assert least_cases(skin, vouches=True) > 9 * 60 > least_cases(plate, vouches=True) >= 60
