import json
import shutil

import numpy as np
import pytest

from app.inference.catalog import load_catalog
from app.inference.measurement import Measurement
from app.inference.pipeline import assess
from app.rigs import find_rig

SHIPPED = find_rig("ert-shear").parent


def test_every_sound_bundle_is_served_and_the_others_are_refused_by_name(tmp_path):
    for name in ("good", "cut", "garbled", "rebuilding"):
        shutil.copytree(SHIPPED, tmp_path / name)
    (tmp_path / "cut/model.onnx").write_bytes(b"half")
    (tmp_path / "garbled/card.json").write_bytes(b"\xff{")
    (tmp_path / "rebuilding/..incoming.partial").mkdir()
    (tmp_path / "unbuilt").mkdir()
    shutil.copy(SHIPPED / "rig.toml", tmp_path / "unbuilt")
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("Not a bundle.")
    catalog = load_catalog([tmp_path], "cpu")
    assert list(catalog.models) == ["good", "rebuilding"]
    reasons = {bundle.name: bundle.reason for bundle in catalog.refused}
    assert set(reasons) == {"cut", "garbled", "unbuilt", "empty"}
    assert "model.onnx changed" in reasons["cut"]
    assert "no model yet" in reasons["unbuilt"]


@pytest.mark.parametrize("name", ["ert-shear"])
def test_a_trial_model_says_so_and_never_answers_intact(model, plain_cases, tmp_path):
    card_path = shutil.copytree(SHIPPED, tmp_path / "trial") / "card.json"
    card_path.write_text(json.dumps(json.loads(card_path.read_text()) | {"trial": True}))
    trial = load_catalog([tmp_path], "cpu").models["trial"]
    assert trial.version != model.version
    sound, cracked = plain_cases[0].healed().values, plain_cases[0].values
    for values, usual, expected in (
        (sound, "intact", "cannot_assess"),
        (cracked, "cracked", "cracked"),
        (np.full_like(sound, np.nan), "cannot_assess", "cannot_assess"),
    ):
        full, tried = (assess(m, Measurement("delta_v", values)).findings for m in (model, trial))
        assert (full.verdict, tried.verdict) == (usual, expected)
        assert "trial model" in tried.quality.issues[-1]
