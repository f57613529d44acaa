import json
import shutil

import numpy as np
import onnxruntime
import pytest

from app.inference.bundle import HASHED_FILES, BundleError, file_hashes
from app.inference.model import ProviderError, load_model
from app.rigs import find_rig

NAMES = ["wave-plate", "ert-flexural", "ert-shear", "ert-tank"]


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(find_rig("ert-shear").parent, tmp_path / "mine")


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_bundle_is_small_and_says_how_it_was_made(name, model):
    folder = find_rig(name).parent
    assert sum(path.stat().st_size for path in folder.iterdir()) < 10e6
    assert model.card.command.startswith(f"fissura-train build {name} --seed {model.card.seed} ")


@pytest.mark.parametrize("name", NAMES)
def test_its_graph_runs_in_plain_onnxruntime_at_any_batch_size(name, model):
    session = onnxruntime.InferenceSession(find_rig(name).with_name("model.onnx"))
    feed = {node.name: np.ones((3, *node.shape[1:]), "f") for node in session.get_inputs()}
    maps, anywhere = session.run(None, feed)
    assert (maps.shape, anywhere.shape) == ((3, model.rig.map_layers, *model.rig.grid.shape), (3,))
    assert not maps[..., ~model.rig.grid.inside].any()


@pytest.mark.parametrize("file", HASHED_FILES)
def test_a_changed_or_missing_file_is_named(bundle, file):
    (bundle / file).write_bytes((bundle / file).read_bytes() + b"\n")
    with pytest.raises(BundleError, match=f"{file} changed"):
        load_model(bundle)
    (bundle / file).unlink()
    with pytest.raises(BundleError, match=f"{file} can't be read"):
        load_model(bundle)


def test_a_model_that_no_longer_gives_its_examples_map_is_refused(bundle):
    np.save(bundle / "example_map.npy", np.load(bundle / "example_map.npy")[:, ::-1])
    card = json.loads((bundle / "card.json").read_text())
    (bundle / "card.json").write_text(json.dumps(card | {"hashes": file_hashes(bundle)}))
    with pytest.raises(BundleError, match="example's map is off"):
        load_model(bundle)


def test_cuda_never_becomes_the_cpu(bundle):
    try:
        model = load_model(bundle, "cuda")
    except ProviderError as error:
        assert "cuda" in str(error)
    else:
        assert model.session._session.get_providers()[0] == "CUDAExecutionProvider"
