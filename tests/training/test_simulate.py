import json

import numpy as np
import pytest

from training.cli import main
from training.dataset import DataSet
from training.errors import TrainingError


def simulate(rig, out, count, *options):
    main(["simulate", str(rig), "--count", str(count), "--out", str(out), "--jobs", "1", *options])
    return {path.name: dict(np.load(path)) for path in sorted(out.glob("*.npz"))}


@pytest.mark.parametrize(("method", "count"), [("ert", 300), ("wave", 70)])
def test_the_seed_alone_decides_the_data(rig_files, tmp_path, method, count):
    rig = rig_files[method]
    data = simulate(rig, tmp_path / "one", count)
    assert [len(json.loads(file["damage"].item())) for file in data.values()][-1] < count / 3
    assert sum(len(file["measurements"]) for file in data.values()) == count
    np.testing.assert_equal(simulate(rig, tmp_path / "two", count, "--jobs", "2"), data)
    other = simulate(rig, tmp_path / "other", 1, "--seed", "1")
    assert not np.array_equal(*(next(iter(d.values()))["baseline"] for d in (data, other)))


def test_an_interrupted_or_shorter_run_goes_on_to_the_same_data(rig_files, tmp_path):
    rig, out = rig_files["ert"], tmp_path / "resumed"
    simulate(rig, out, 400)
    first, second, third, _ = sorted(out.glob("*.npz"))
    second.unlink()
    third.write_bytes(third.read_bytes()[:500])
    with pytest.raises(TrainingError, match="unfinished"):
        DataSet(out).split()
    written = first.stat().st_mtime_ns
    np.testing.assert_equal(simulate(rig, out, 600), simulate(rig, tmp_path / "whole", 600))
    assert first.stat().st_mtime_ns == written


def test_another_data_set_or_a_users_files_are_never_overwritten(rig_files, tmp_path):
    simulate(rig_files["ert"], tmp_path / "data", 2)
    with pytest.raises(SystemExit, match="another seed"):
        simulate(rig_files["ert"], tmp_path / "data", 2, "--seed", "5")
    with pytest.raises(SystemExit, match="rig"):
        simulate(rig_files["wave"], tmp_path / "data", 2)
    with pytest.raises(SystemExit, match="holds other files"):
        simulate(rig_files["ert"], tmp_path, 2)


def test_training_and_validation_share_no_specimen(rig_files, tmp_path):
    simulate(rig_files["ert"], tmp_path, 600)
    training, validation = DataSet(tmp_path).split()
    assert len(training) + len(validation) == 600
    assert not {b.tobytes() for b in training.baselines} & {
        b.tobytes() for b in validation.baselines
    }
