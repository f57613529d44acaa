"""A wheel built from the checkout, run from another folder.

Its dependencies are this environment's, so that the test downloads nothing.
"""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.serving import post_example, serving

CHECKOUT = Path(__file__).parents[1]
METHODS = {"wave-plate": "wave", "ert-flexural": "ert", "ert-shear": "ert", "ert-tank": "ert"}
TRAINING_ONLY = {"torch", "numba", "onnx", "onnxscript"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run([*build, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_adds_two_packages_and_does_not_ask_for_torch(wheel):
    entries = {path.name: path for path in zipfile.Path(wheel).iterdir()}
    [info] = [name for name in entries if name.endswith(".dist-info")]
    assert set(entries) == {"app", "training", info}
    requirements = map(Requirement, PathDistribution(entries[info]).requires)
    assert not {each.name for each in requirements if not each.marker} & TRAINING_ONLY


def test_the_wheel_serves_every_model_without_torch(wheel, tmp_path):
    prefix = tmp_path / "venv"
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", wheel], check=True)
    [packages] = prefix.glob("lib/*/site-packages")
    # A folder named in a .pth file has its own .pth files ignored, so the checkout stays unseen.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for name in TRAINING_ONLY:
        (packages / f"{name}.py").write_text("raise ImportError(__name__)")

    with serving([prefix / "bin/fissura"], tmp_path) as (client, _):
        assert client.get("/readyz").status_code == 200
        assert {model["name"] for model in client.get("/models").json()["items"]} == set(METHODS)
        for name, method in METHODS.items():
            result = post_example(client, packages / "app/models" / name, method).json()
            assert result["model"]["name"] == name
            assert result["map"]
        assert client.get(f"/results/{result['id']}/map.png").status_code == 200
