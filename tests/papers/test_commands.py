import json
import shutil

import numpy as np
import pytest
from matplotlib.image import imread

from app.inference.model import load_model
from training.cli import main
from training.papers.fitting import probabilities
from training.papers.plans import ERT_NETWORKS, make_plan, read_plan
from training.papers.wave_sweep import trained
from training.scoring.trials import Trials, cases
from training.simulator import Stream

WAVE_CNN = "cnn-alpha0.9-gamma0.4"


def quick(study, out, *options):
    main(["reproduce", study, "--quick", "--out", str(out), *options])
    return out


@pytest.fixture(scope="module")
def wave(tmp_path_factory):
    return quick("wave", tmp_path_factory.mktemp("wave"))


@pytest.fixture(scope="module")
def ert(tmp_path_factory):
    return quick("ert", tmp_path_factory.mktemp("ert"))


def rows(study, title):
    """The cells of one table, without its header."""
    text = (study / "tables.md").read_text(encoding="utf-8").split(f"## {title}")[1]
    return [line[2:-2].split(" | ") for line in text.split("\n\n")[1].splitlines()[2:]]


def figures(study):
    return {path.stem for path in (study / "figures").iterdir() if imread(path).std() > 0}


def losses(study, name):
    return json.loads((study / "networks" / name / "history.json").read_bytes())["training"]


def exported(study, network, out, count):
    options = ["--out", str(out), "--count", str(count), "--cases", "20"]
    main(["export-paper", str(study), network, *options])
    return load_model(out)


def test_the_quick_wave_study_writes_its_tables_and_figures(wave):
    sweep = rows(wave, "Table 2") + rows(wave, "Table 3")
    epochs = {(gamma, alpha): count for gamma, alpha, count, *_ in sweep if count != "0"}
    assert len(sweep) == 15
    assert epochs == {("0.4", "0.9"): "2", ("0.2", "0.35"): "1", ("0", "0.9"): "1"}
    assert ["epochs", "150", "2"] in rows(wave, "Changed settings")
    network, classical = rows(wave, "The shared test set")
    assert (network[0], classical[0]) == (WAVE_CNN, "delay-and-sum")
    # Calling every cell cracked scores about 0.04.
    assert float(classical[2]) > 0.2
    assert losses(wave, WAVE_CNN)[1] < losses(wave, WAVE_CNN)[0]
    assert figures(wave) == {"fields", "maps", "losses", "thresholds", "sizes"}


def test_the_quick_ert_study_writes_its_tables_and_figures(ert):
    assert [row[0] for row in rows(ert, "Training")] == list(ERT_NETWORKS)
    assert [row[0] for row in rows(ert, "Table 6")] == [*ERT_NETWORKS[2:], "all-zero map"]
    linear = {row[0]: row for row in rows(ert, "The shared") if "linear" in row[1]}
    assert set(linear) == {"ert-flexural", "ert-shear", "ert-tank"}
    for *_, dice, _, _, damaged_share in linear.values():
        # Blind guessing scores under twice the damaged share, which is an all-zero map's MSE.
        assert float(dice) > 4 * float(damaged_share)
    assert all(losses(ert, name)[-1] < losses(ert, name)[0] for name in ERT_NETWORKS[:4])
    assert figures(ert) == {"losses", *(f"maps-{rig}" for rig in linear)}


def test_a_study_redoes_only_what_it_lacks_and_ends_the_same(ert, tmp_path):
    study = shutil.copytree(ert, tmp_path / "study")
    shutil.rmtree(study / "networks" / "shear-cnn-segments" / "segment-5")
    shutil.rmtree(study / "maps" / "ert-shear")
    (study / "tables.md").unlink()
    kept = {path: path.stat().st_mtime_ns for path in study.rglob("*") if path.suffix == ".pt"}
    quick("ert", study)
    assert (study / "tables.md").read_bytes() == (ert / "tables.md").read_bytes()
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_the_wave_cnn_is_served_with_its_own_map(wave, tmp_path):
    model = exported(wave, WAVE_CNN, tmp_path / "bundle", 256)
    assert (model.card.network, model.rig.grid.shape) == ("PaperWaveCnn", (16, 16))
    (case,) = cases(model.rig, Stream.TEST, Trials(count=1))
    inputs = model.screen.screen(*case.posted("simulation")).inputs
    served = model.session.run(inputs)[0]
    own = probabilities(trained(wave, WAVE_CNN), {"record": case.values[None]})
    # Calibration bends the probabilities, and keeps their order.
    assert np.corrcoef(served.ravel(), own.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("network", "shape"), [("flexural-ann-full", (49, 103)), ("shear-cnn-segments", (28, 41))]
)
def test_an_ert_network_is_served_with_its_own_map(ert, tmp_path, network, shape):
    model = exported(ert, network, tmp_path / "bundle", 1024)
    maps, _ = model.session.run({"delta_v": np.load(tmp_path / "bundle" / "example.npy")[None]})
    assert maps.shape == (1, 1, *shape)


def test_the_defaults_are_the_papers_schedules():
    wave, ert = (make_plan(study, {}, quick=False) for study in ("wave", "ert"))
    assert (wave.samples, wave.test_samples, wave.epochs, wave.rate) == (3040, 320, 150, 2e-4)
    assert (wave.points, wave.continue_epochs, wave.decay) == (15, None, False)
    assert (ert.samples, ert.cnn_samples, ert.validation_samples) == (40_000, 5000, 5000)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("reproduce ert --quick --seed 3 --out {ert}", r"other settings \(seed = 0\)"),
        ("reproduce wave --quick --out {ert}", "study = ert"),
        ("reproduce ert --quick --out {ert}/data", "holds other files"),
        ("reproduce ert --epochs 1 2 --out {ert}", "one for each of flexural-ann"),
        ("reproduce wave --points 16 --out {ert}", "--points: .* 15, got 16"),
        ("export-paper {ert} cnn --out {ert}/bundle", "expected one of flexural-ann"),
        ("export-paper {ert}/data cnn --out {ert}/bundle", "is not a study"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(ert, typed, message):
    plan = read_plan(ert)
    with pytest.raises(SystemExit, match=message):
        main([word.format(ert=ert) for word in typed.split()])
    assert read_plan(ert) == plan
