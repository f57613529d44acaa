import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from app.inference.bundle import file_hashes, read_card
from app.inference.model import load_model
from app.rigs import find_rig
from training.errors import TrainingError
from training.publish import publish, require_room_for_trial


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(find_rig("ert-shear").parent, tmp_path / "old")


@pytest.fixture
def new(old, tmp_path):
    """Another sound bundle for the same rig."""
    folder = shutil.copytree(old, tmp_path / "new")
    for name in ("example.npy", "example_map.npy"):
        np.save(folder / name, np.load(folder / name).astype(np.float64) * (1 + 1e-6))
    card = json.loads((folder / "card.json").read_text())
    changes = {"hashes": file_hashes(folder), "trial": True}
    (folder / "card.json").write_text(json.dumps(card | changes))
    return folder


def test_wherever_it_is_cut_off_the_folder_holds_a_whole_bundle(old, new, tmp_path, monkeypatch):
    versions = [read_card(old).version, read_card(new).version]
    replace, seen = Path.replace, []
    for cut in count():
        out = shutil.copytree(old, tmp_path / f"out-{cut}")
        (out / "day-1.npy").write_bytes(b"the user's own")
        renames = count()

        def cut_off(path, target, cut=cut, renames=renames):
            if next(renames) == cut:
                raise KeyboardInterrupt
            return replace(path, target)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", cut_off)
            publish(new, out)
            break
        model = load_model(out)
        assert model.name == out.name
        seen.append(versions.index(model.version))
        publish(old, out)
        assert read_card(out).version == versions[0]
        assert (out / "day-1.npy").read_bytes() == b"the user's own"
    assert seen == [0] + [1] * 5
    assert read_card(out).version == versions[1]
    assert not list(out.glob(".*"))


def test_a_rig_edited_during_the_build_is_kept(old, new):
    edited = (old / "rig.toml").read_text() + "# Thicker paint.\n"
    (old / "rig.toml").write_text(edited)
    with pytest.raises(TrainingError, match=r"another rig\.toml"):
        publish(new, old)
    assert (old / "rig.toml").read_text() == edited


def test_a_trial_replaces_a_trial_but_no_full_model(old, new):
    require_room_for_trial(new)
    with pytest.raises(TrainingError, match="holds a full model"):
        require_room_for_trial(old)


def test_a_users_file_with_a_bundles_name_is_kept(new, tmp_path):
    (tmp_path / "example.npy").write_bytes(b"the user's own")
    with pytest.raises(TrainingError, match=r"example\.npy is no part of a model"):
        publish(new, tmp_path)
    assert (tmp_path / "example.npy").read_bytes() == b"the user's own"
