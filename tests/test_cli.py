import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from standardwebhooks.webhooks import Webhook

from app.shipped import shipped_folder
from tests.receiver import receiving, wait_for
from tests.serving import START_LIMIT_S, environment, post_example, serving

FISSURA = [Path(sys.executable).with_name("fissura")]
SHEAR = shipped_folder("models") / "ert-shear"


def run(folder, *arguments, **variables):
    return subprocess.run(
        [*FISSURA, *arguments],
        env=environment(folder, **variables),
        capture_output=True,
        text=True,
        timeout=START_LIMIT_S,
    )


def test_help_imports_nothing_heavy(tmp_path):
    done = run(tmp_path, "--help", PYTHONPROFILEIMPORTTIME=1)
    assert "serve" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "app.cli" in imported
    assert not imported & {"numpy", "pydantic", "sqlalchemy", "fastapi", "uvicorn"}


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"FISSURA_WORKERS": "0"}, "FISSURA_WORKERS"),
        ({"FISSURA_MODELS_DIR": "no-such-folder"}, "no-such-folder"),
        ({"FISSURA_PROVIDER": "cuda", "CUDA_VISIBLE_DEVICES": "", "FISSURA_WORKERS": 2}, "cuda"),
    ],
)
def test_a_wrong_setting_stops_the_start_with_its_reason(tmp_path, variables, reason):
    done = run(tmp_path, "serve", "--port", "0", **variables)
    assert done.returncode == 1
    assert reason in done.stderr
    assert "Traceback" not in done.stderr


def test_a_result_and_its_alarms_messages_survive_a_kill_in_the_default_database(tmp_path):
    with receiving() as receiver:
        secret = run(tmp_path, "webhooks", "add", receiver.url).stdout.strip()
        receiver.status = 503
        with serving(FISSURA, tmp_path) as (client, process):
            result = post_example(client, SHEAR, structure="panel").json()
            alarms = {alarm["id"] for alarm in client.get("/alarms").json()["items"]}
            wait_for(lambda: "fissura_webhooks_failing 1.0" in client.get("/metrics").text)
            process.kill()
        assert list(tmp_path.rglob("fissura/fissura.sqlite"))
        receiver.status, receiver.received = 204, []
        with serving(FISSURA, tmp_path) as (client, _):
            assert client.get(f"/results/{result['id']}").json() == result
            [item] = client.get("/structures/panel/history").json()["items"]
            assert item["id"] == result["id"]
            wait_for(lambda: len(receiver.received) >= len(alarms))
    assert {Webhook(secret).verify(*each)["data"]["id"] for each in receiver.received} == alarms


def test_workers_share_a_new_database_the_users_models_and_their_metrics(tmp_path):
    shutil.copytree(SHEAR, tmp_path / "models" / "mine")
    variables = {"FISSURA_MODELS_DIR": "models", "FISSURA_DATABASE_URL": "sqlite:///data/f.sqlite"}
    with serving(FISSURA, tmp_path, workers=2, **variables) as (client, process):

        def post(_):
            return post_example(client, SHEAR, structure="panel", model="mine").status_code

        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(post, range(40))) == [200] * 40
        assert len(client.get("/structures/panel/history").json()["items"]) == 40
        count = 'seconds_count{model="mine",route="/predict/ert",status="200"} 40.0'
        assert all(count in client.get("/metrics").text for _ in range(6))
    assert process.returncode == 0
