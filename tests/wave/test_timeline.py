import numpy as np
import pytest

from training.damage import Damage
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate
from training.wave.timeline import Timeline

RIPPLE = 3e-3  # Of the windowed sinc.


def record_of(rig):
    return ExplicitSolver(build_plate(rig, np.random.default_rng(0))).records([Damage()], 0)[0]


@pytest.mark.parametrize("step_s", [0.03e-6, 0.2e-6, 0.77e-6])
def test_an_impulse_keeps_its_size_and_its_time(make_rig, step_s):
    timeline = Timeline(make_rig(waveform={"kind": "impulse"}), step_s)
    assert timeline.force_n.sum() * step_s == pytest.approx(1 / 5e6, rel=RIPPLE)
    assert abs(np.average(timeline.times_s, weights=timeline.force_n)) < RIPPLE * step_s


@pytest.mark.parametrize("step_s", [0.03e-6, 0.2e-6, 0.77e-6])
def test_a_tone_burst_is_a_sine_in_a_hann_window(make_rig, step_s):
    timeline = Timeline(make_rig(), step_s)
    turns = (timeline.times_s * 25e3).clip(0, 2)
    expected_n = np.sin(2 * np.pi * turns) * (1 - np.cos(np.pi * turns)) / 2
    assert timeline.force_n == pytest.approx(expected_n, abs=RIPPLE)


def test_a_sampled_waveform_acts_as_a_train_of_impulses(make_rig, misfit):
    values = np.hanning(150) * np.linspace(-40, 100, 150)
    impulse_m = record_of(make_rig(waveform={"kind": "impulse"}))
    expected_m = np.apply_along_axis(np.convolve, 1, impulse_m, values)[:, :1000]
    sampled = make_rig(waveform={"kind": "sampled", "values": values.tolist()})
    assert (sampled.burst == values[:-1]).all()
    assert misfit(record_of(sampled), expected_m) < RIPPLE


def test_the_sample_rate_and_components_only_pick_from_the_motion(make_rig, plate_rig, misfit):
    both_m = record_of(make_rig())
    for axis, component in enumerate("xy"):
        slow = make_rig(
            record={"sample_rate_hz": 0.5e6, "samples": 100},
            receivers={"positions_m": plate_rig.receivers.positions_m, "components": [component]},
        )
        assert misfit(record_of(slow), both_m[:, ::10, [axis]]) < 2 * RIPPLE  # In, and out.


@pytest.mark.parametrize("components", [["x", "y"], ["y"]])
@pytest.mark.parametrize("samples", [512, 603])
@pytest.mark.parametrize("step_s", [0.03e-6, 0.77e-6])
def test_a_record_is_the_interpolated_motion(make_rig, misfit, step_s, samples, components):
    rig = make_rig(
        waveform={"kind": "impulse"},
        record={"sample_rate_hz": 5e6, "samples": samples},
        receivers={"positions_m": [(0.01 * i, 0.05) for i in range(4)], "components": components},
    )
    timeline = Timeline(rig, step_s)
    traces_m = np.random.default_rng(0).random((4, len(timeline.times_s), 2), dtype=np.float32)
    record_m = np.full(rig.measurement_shape, np.nan, dtype=np.float32)
    timeline.record(traces_m, record_m)
    expected_m = timeline.interpolation(np.arange(samples) / 5e6).toarray() @ traces_m
    assert misfit(record_m, expected_m[..., -len(components) :]) < 1e-6  # float32 rounding.
