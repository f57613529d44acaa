"""The whole path, on rigs unlike any bundled one."""

import json

import numpy as np
import pytest

from app.inference.measurement import Measurement
from app.inference.model import load_model
from app.inference.pipeline import assess
from training.cli import main


def run(*words):
    main([str(word) for word in words])


def check(bundle, figures):
    model = load_model(bundle)
    example = Measurement.of(model.rig.method, np.load(bundle / "example.npy"))
    assessment = assess(model, example)
    assert assessment.findings.verdict == "cracked"
    assert not assessment.maps[:, ~model.rig.grid.inside].any()
    for scores in figures["by_reference"].values():
        assert scores["mse"] < scores["mse_of_an_all_zero_map"]
    return model


def test_build_makes_a_bundle_that_has_learned(rig_files, tmp_path):
    options = ["--count", 1000, "--epochs", 3, "--cases", 40, "--jobs", 1, "--seed", 3]
    run(
        "build",
        rig_files["wave"],
        *options,
        "--out",
        tmp_path / "disc",
        "--work",
        tmp_path / "work",
    )
    card = json.loads((tmp_path / "disc/card.json").read_text())
    assert check(tmp_path / "disc", card["metrics"]).name == "disc"
    assert card["command"].startswith(
        "fissura-train build wave.toml --seed 3 --count 1000 --epochs 3"
    )


def test_the_steps_do_so_one_by_one(rig_files, tmp_path, capsys):
    data, folder, bundle = tmp_path / "data", tmp_path / "run", tmp_path / "skin"
    run("simulate", rig_files["ert"], "--count", 3000, "--jobs", 1, "--out", data)
    with pytest.raises(SystemExit, match="is not a run"):
        run("export", data, "--out", bundle)
    run("fit", data, "--epochs", 3, "--out", folder)
    run("export", folder, "--cases", 60, "--out", bundle)
    capsys.readouterr()
    run("evaluate", bundle, "--cases", 60)
    check(bundle, json.loads(capsys.readouterr().out))


def test_a_users_other_rig_is_never_replaced(rig_files, tmp_path):
    (tmp_path / "rig.toml").write_text(rig_files["wave"].read_text())
    with pytest.raises(SystemExit, match=r"holds another rig\.toml"):
        run("build", rig_files["ert"], "--out", tmp_path, "--work", tmp_path / "work")
