"""A shipped model, with simulated measurements standing in for a user's real ones."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from app.inference.measurement import Baseline, Measurement
from app.inference.model import load_model, screen_for
from app.inference.pipeline import assess
from app.rigs import find_rig, load_rig
from training.cli import main
from training.damage import Crack, Damage
from training.errors import TrainingError
from training.fit import Run
from training.limits import RIG_LIMITS
from training.noise import usable_rms
from training.real.intact import RealIntact
from training.real.noise import real_noise
from training.real.repeats import Repeats, read_repeats
from training.simulator import simulator_for

CRACK_M = [[0.4, 0.3], [0.8, 0.55]]


@pytest.fixture(scope="module")
def model():
    return load_model(find_rig("ert-shear").parent)


@pytest.fixture(scope="module")
def run(model):
    folder = find_rig("ert-shear").parent
    return Run(folder, model.rig, dict(np.load(folder / "screening.npz")), model.card.thresholds)


@pytest.fixture(scope="module")
def panel(model):
    """Its intact voltages, and what a crack adds."""
    damage = Damage((Crack(np.array(CRACK_M)),))
    simulated = simulator_for(model.rig).measure([damage], np.random.default_rng(5))
    return simulated.baseline.astype(float), simulated.measurements[0]


def measured(voltages, loudness, count=12):
    """At a loudness of 1, the difference of two has the rig's own noise."""
    noise_v = loudness * 0.001 * np.sqrt(np.mean(voltages**2) / 2)
    values = voltages + noise_v * np.random.default_rng(1).normal(size=(count, len(voltages)))
    return Repeats(values, [f"day {day}" for day in range(count)])


def verdicts(model, repeats):
    baselines = [Baseline(repeats.values[0])]
    posted = [Measurement("voltages", values) for values in repeats.values[1:]]
    return {assess(model, each, baselines).findings.verdict for each in posted}


def test_limits_stay_for_the_stated_noise_and_rise_as_far_as_more_needs(model, run, panel):
    assert RealIntact(model.rig, measured(panel[0], 0.8)).limits_for(run) == run.limits
    loud = measured(panel[0], 2.5)
    assert verdicts(model, loud) != {"intact"}
    intact = RealIntact(model.rig, loud)
    limits = intact.limits_for(run)
    raised = {name for name, usual in run.limits.misfit.items() if limits.misfit[name] != usual}
    assert "residual" in raised
    assert not raised & {"roughness", "size", "drift", "warming", *RIG_LIMITS}

    def with_thresholds(thresholds):
        card = model.card.model_copy(update={"thresholds": thresholds})
        return replace(model, card=card, screen=screen_for(run.rig, run.arrays, thresholds.misfit))

    held = with_thresholds(intact.thresholds_for(with_thresholds(limits)))
    assert verdicts(held, loud) == {"intact"}
    cracked = Measurement("voltages", loud.values[1] + panel[1])
    assert assess(held, cracked, [Baseline(loud.values[0])]).findings.verdict == "cracked"


def test_what_doesnt_fit_is_refused_by_name(model, run, panel):
    with pytest.raises(TrainingError, match="got 2"):
        RealIntact(model.rig, measured(panel[0], 1, count=2))
    with pytest.raises(TrainingError, match="day 1 is a copy of day 0"):
        RealIntact(model.rig, measured(panel[0], 0))
    with pytest.raises(TrainingError, match=r"set share_of_rms_baseline = 0\.0"):
        RealIntact(model.rig, measured(panel[0], 20))
    one_cracked = measured(panel[0], 1)
    one_cracked.values[7] += 0.1 * panel[1]
    with pytest.raises(TrainingError, match="day 7"):
        RealIntact(model.rig, one_cracked).limits_for(run)


def test_a_flaw_on_real_voltages_takes_their_noise_and_scale(model, panel):
    later, earlier = measured(3 * panel[0], 5, count=2).values
    add = real_noise(model.rig, [(later, earlier)])
    rng = np.random.default_rng(0)
    np.testing.assert_allclose(add(model.rig, 0 * panel[1], panel[0], rng), later - earlier, 1e-5)
    flaw = add(model.rig, panel[1], panel[0], rng) - (later - earlier)
    # Each reading's 2% of noise averages out to well under 1%.
    assert flaw @ panel[1] / (panel[1] @ panel[1]) == pytest.approx(3, rel=0.02)


def test_a_wave_records_noise_is_told_from_its_gain_and_trigger(rig_files):
    rig, rng = load_rig(rig_files["wave"]), np.random.default_rng(0)
    time = np.arange(rig.record.samples)[:, None]

    def record(delay):
        since = time - delay - np.linspace(100, 250, len(rig.sensors_m))[:, None, None]
        return np.sin(since / 3) * np.exp(-((since / 40) ** 2))

    clean = record(0)
    noisy = [
        r + 0.05 * usable_rms(rig, r) * rng.normal(size=r.shape) for r in (clean, 7 * record(4.3))
    ]
    laid = real_noise(rig, [tuple(noisy)])(rig, clean, clean, rng)
    # The ends keep the rig's own 1%, and interpolation smooths the baseline's noise a little.
    assert 0.04 < np.std(laid - clean) / usable_rms(rig, clean).item() < 0.052


def test_a_folders_files_are_read_in_counting_order(model, tmp_path):
    for day in (10, 9, 2):
        np.save(tmp_path / f"day-{day}.npy", np.full(196, day))
    (tmp_path / "notes.md").write_text("Dry.")
    assert read_repeats(model.rig, [tmp_path]).values[:, 0].tolist() == [2, 9, 10]


def evaluate(bundle, folder, capsys, *options):
    main(["evaluate", str(bundle), "--data", str(folder), *options])
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def labelled(panel, tmp_path):
    days = measured(panel[0], 1, count=4).values
    np.savetxt(tmp_path / "first.csv", days[0])
    np.save(tmp_path / "sound.npy", days[1])
    np.save(tmp_path / "cracked.npy", days[2] + panel[1])
    np.save(tmp_path / "difference.npy", days[3] + panel[1] - days[0])
    np.save(tmp_path / "forgotten.npy", days[3])
    return {
        "sound.npy": {"baseline": "first.csv", "cracked": False},
        "cracked.npy": {"baseline": "first.csv", "cracks_m": [CRACK_M]},
        "difference.npy": {"cracked": True},
    }


def test_evaluate_scores_labelled_files(labelled, tmp_path, capsys):
    (tmp_path / "truth.json").write_text(json.dumps(labelled))
    bundle = shutil.copytree(find_rig("ert-shear").parent, tmp_path / "mine")
    figures = evaluate(bundle, tmp_path, capsys, "--record")
    assert figures["verdicts"] == {
        "truly cracked": {"cracked": 2, "intact": 0, "cannot_assess": 0},
        "truly intact": {"cracked": 0, "intact": 1, "cannot_assess": 0},
    }
    assert (figures["flaws"], figures["flaws_found"]) == (1, 1)
    assert figures["dice"] > 0.4  # A misplaced or mirrored label gives nearly none.
    assert figures["unlabelled_files"] == ["forgotten.npy"]
    assert load_model(bundle).card.metrics["real_measurements"]["dice"] == figures["dice"]


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ({"crack_m": [CRACK_M]}, "crack_m"),
        ({"baseline": "first.csv"}, "give cracks_m"),
        ({"cracks_m": [[[400, 300], [800, 550]]]}, "off the specimen"),
        ({"cracks_m": [CRACK_M], "cracked": False}, "cracked is false"),
        ({"baseline": "lost.csv", "cracked": True}, r"lost\.csv: No such file"),
    ],
)
def test_a_slip_in_the_labels_is_named(labelled, tmp_path, capsys, label, message):
    (tmp_path / "truth.json").write_text(json.dumps(labelled | {"cracked.npy": label}))
    with pytest.raises(SystemExit, match=message):
        evaluate("ert-shear", tmp_path, capsys)
