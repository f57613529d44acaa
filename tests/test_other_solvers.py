"""The shipped models, served, on real measurements and on other solvers' cases."""

import sys
from pathlib import Path

import numpy as np
import pytest

from app.rigs import find_rig
from benchmarks import served_accuracy
from benchmarks.tank_score import PIXELS, RADIUS_M, score
from tests.serving import serving

COMMAND = [Path(sys.executable).with_name("fissura")]


def test_they_reach_their_figures(tmp_path, test_data):
    with serving(COMMAND, tmp_path) as (client, _):
        alone, paired = (
            served_accuracy.wave_records(client, test_data, with_baselines=flag)
            for flag in (False, True)
        )
        flexural, shear = (
            served_accuracy.ert_cases(client, test_data, name)
            for name in ("ert-flexural", "ert-shear")
        )
        tank = [list(served_accuracy.tank_scores(client, test_data, n)) for n in range(1, 8)]
    assert alone.overlap.dice >= 0.80
    assert alone.overlap.accuracy >= 0.82
    assert paired.overlap.accuracy >= 0.88
    assert flexural.overlap.dice >= 0.80
    assert shear.overlap.dice >= 0.71
    assert np.mean(tank[0]) >= 0.85
    assert np.min(tank) > 0  # Every level gets a map.
    assert not any(result.false_calls for result in (alone, paired, flexural, shear))


def test_the_history_outlives_a_restart(tmp_path):
    example = np.load(find_rig("ert-shear").with_name("example.npy"))
    with serving(COMMAND, tmp_path) as (client, _):
        reply = served_accuracy.post(client, "/predict/ert", example, structure="panel")
    with serving(COMMAND, tmp_path) as (client, _):
        (item,) = client.get("/structures/panel/history").json()["items"]
        assert client.get(f"/results/{item['id']}").json() == reply


def test_the_tanks_score_knows_which_way_is_up():
    axis_m = ((np.arange(PIXELS) + 0.5) * 2 / PIXELS - 1) * RADIUS_M
    truth = np.zeros((PIXELS, PIXELS), int)
    truth[30:80, 100:150], truth[150:200, 40:90] = 1, 2

    def reply(classes):
        layers = {"probability": classes == 1, "conductive_probability": classes == 2}
        return {"map": {"x_m": axis_m, "y_m": axis_m} | {k: 1.0 * v for k, v in layers.items()}}

    assert score(reply(truth[::-1]), truth) == pytest.approx(1)
    assert score(reply(truth), truth) < 0.1
