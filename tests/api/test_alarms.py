from datetime import UTC, datetime, timedelta

import pytest

from tests.receiver import wait_for

SIGNED = {"by": "inspector", "note": "Seen on site"}


@pytest.fixture
def alarm(client, examples):
    client.npy("/predict/ert", examples["ert-tank"], structure="tank")
    return client.items("/alarms")[0]


def test_each_action_is_logged_with_who_when_and_why(client, refused, alarm):
    route, before = f"/alarms/{alarm['id']}", datetime.now(UTC)
    shelving = SIGNED | {"until": (before + timedelta(hours=8)).isoformat()}
    refused(client.post(f"{route}/unshelve", json=SIGNED), 409, "shelved")
    refused(client.post(f"{route}/shelve", json=SIGNED), 422, "until")
    refused(client.post(f"{route}/clear", json={"by": " "}), 422, "by")
    refused(client.post("/alarms/17/clear", json=SIGNED), 404, "'17'")
    for action, state in (
        ("acknowledge", "acknowledged"),
        ("shelve", "shelved"),
        ("unshelve", "unacknowledged"),
        ("clear", "cleared"),
    ):
        alarm = client.post(
            f"{route}/{action}", json=shelving if action == "shelve" else SIGNED
        ).json()
        entry = alarm["log"][-1]
        assert (alarm["state"], entry["by"], entry["note"]) == (state, *SIGNED.values())
        assert before < datetime.fromisoformat(entry["at"]) < datetime.now(UTC)
        assert alarm in client.items("/alarms", state=state)
        assert (alarm in client.items("/alarms")) == (state != "cleared")
    assert client.get(route).json() == alarm


def test_alarms_are_paged_filtered_and_counted(client, refused, alarm):
    client.post("/structures", json={"name": "deck", "reporting_interval_s": 0.1})
    wait_for(lambda: client.items("/alarms", kind="silent"))
    every = client.items("/alarms")
    page = client.get("/alarms", params={"limit": 1}).json()
    assert page["items"] == client.items("/alarms", structure="deck") == every[:1]
    assert client.items("/alarms", cursor=page["next"]) == every[1:]
    refused(client.get("/alarms", params={"kind": "fire"}), 422, "new_crack", "fire")
    metrics = client.get("/metrics").text
    for kind, count in (("silent", 1), ("new_crack", len(every) - 1), ("crack_length", 0)):
        assert f'fissura_open_alarms{{kind="{kind}"}} {count}.0' in metrics


def test_metrics_answer_without_the_database_and_claim_no_count(client, tmp_path):
    client.service.database.close()
    away = tmp_path.rename(f"{tmp_path}-away")
    reply = client.get("/metrics")
    away.rename(tmp_path)
    assert "fissura_model_info" in reply.text
    assert "fissura_open_alarms" not in reply.text
