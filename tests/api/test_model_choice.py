import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.inference.bundle import NETWORK_FILE
from app.inference.catalog import load_catalog
from app.shipped import shipped_folder

ERT = "/predict/ert"


@pytest.fixture(scope="module")
def with_twin(tmp_path_factory):
    """The shipped models, a copy of one, and three bundles that can't be served."""
    folder = tmp_path_factory.mktemp("models")
    for name in ("twin", "damaged", "ert-shear", ".hidden"):
        shutil.copytree(shipped_folder("models") / "ert-shear", folder / name)
    (folder / "damaged" / NETWORK_FILE).write_bytes(b"")
    (folder / "empty").mkdir()
    (folder / "notes.txt").touch()
    return load_catalog([shipped_folder("models"), folder], "cpu")


def test_refused_bundles_are_listed_apart(start, with_twin, catalog, refused, shear):
    client = start(with_twin)
    models = client.get("/models").json()
    assert {model["name"] for model in models["items"]} == {*catalog.models, "twin"}
    reasons = {bundle["name"]: bundle["reason"] for bundle in models["refused"]}
    assert set(reasons) == {"damaged", "empty", "ert-shear"}
    assert NETWORK_FILE in reasons["damaged"]
    assert "rename" in reasons["ert-shear"]
    refused(client.npy(ERT, shear, model="damaged"), 422, "refused")


def test_two_models_of_one_shape_need_a_name_once_for_a_structure(start, with_twin, refused, shear):
    client = start(with_twin)
    refused(client.npy(ERT, shear, structure="panel"), 422, "ert-shear, twin")
    client.npy(ERT, shear, structure="panel", model="twin")
    for store in ("true", "false"):
        reply = client.npy(ERT, shear, structure="panel", store=store)
        assert reply.json()["model"]["name"] == "twin"


def test_a_structure_keeps_its_first_model_for_each_method(client, refused, examples, shear):
    assert client.npy(ERT, shear, structure="panel").status_code == 200
    before, tank = client.rows(), examples["ert-tank"]
    for store in ("true", "false"):
        reply = client.npy(ERT, tank, structure="panel", model="ert-tank", store=store)
        refused(reply, 409, "ert-shear", "ert-tank")
    refused(client.npy(ERT, tank, structure="panel"), 422, "[196]", "ert-shear", "[2356]")
    assert client.rows() == before
    assert client.npy("/predict/wave", examples["wave-plate"], structure="panel").status_code == 200


def test_unassigned_takes_any_model(client, examples):
    for name in ("ert-shear", "ert-tank"):
        for given in ({}, {"structure": "unassigned", "model": name}):
            assert client.npy(ERT, examples[name], **given).json()["model"]["name"] == name
    assert len(client.get("/structures/unassigned/history").json()["items"]) == 4


def test_a_model_that_does_not_fit(client, refused, shear):
    refused(client.npy(ERT, shear, model="nothing"), 422, "ert-flexural", "'nothing'")
    refused(client.npy(ERT, shear, model="wave-plate"), 422, "ert models", "'wave-plate'")
    refused(client.npy(ERT, shear, model="ert-tank"), 422, "[2356]", "[196]")


def test_no_other_model_stands_in_for_one_that_is_gone(start, with_twin, client, refused, shear):
    start(with_twin).npy(ERT, shear, structure="panel", model="twin")
    refused(client.npy(ERT, shear, structure="panel"), 503, "twin")


def test_of_first_posts_at_once_one_model_wins(start, with_twin, shear):
    def post(number):
        client, model = clients[number % 2], ("twin", "ert-shear")[number // 2 % 2]
        return client.npy(ERT, shear, structure="panel", model=model).status_code

    clients = [start(with_twin), start(with_twin)]
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(post, range(8)))
    assert statuses == [200] * 4 + [409] * 4
    items = clients[0].get("/structures/panel/history").json()["items"]
    assert len(items) == 4
    assert len({item["model"]["name"] for item in items}) == 1
