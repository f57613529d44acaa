"""Posts the real tank's measurements and other solvers' cases to a running server, and scores them.

    FISSURA_TEST_DATA=... python -m benchmarks.served_accuracy [--url URL]

No result is stored. The wave baselines are, under `benchmark-wave-plate-with-baselines`.
"""

import argparse
import io
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from scipy.io import loadmat

from app.arrays import FloatArray
from app.inference.assessment import Crack
from app.rigs import ErtRig, find_rig, load_rig
from benchmarks.tank_score import score
from training.scoring.metrics import Overlap, reported_cells

Reply = dict[str, Any]
LEVELS = range(1, 8)


@dataclass(frozen=True)
class Scored:
    """Replies, against their true cracks."""

    overlap: Overlap
    verdicts: Counter[str]
    false_calls: int
    wrong_intacts_m: list[float]
    """The longest true crack of each cracked case that was called intact."""


def post(client: httpx.Client, route: str, values: FloatArray, **parameters: str) -> Reply:
    body = io.BytesIO()
    np.save(body, values)
    headers = {"Content-Type": "application/x-npy"}
    response = client.post(route, content=body.getvalue(), params=parameters, headers=headers)
    reply: Reply = response.raise_for_status().json()
    return reply


def scored(name: str, replies: Iterable[Reply], truths: Iterable[Reply]) -> Scored:
    grid = load_rig(find_rig(name)).scored_grid
    pairs = [
        (r, [np.array(c) for c in t["cracks_m"]]) for r, t in zip(replies, truths, strict=True)
    ]
    reported = (reported_cells([Crack(**c) for c in r["cracks"]], (), grid)[0] for r, _ in pairs)
    return Scored(
        Overlap.of(reported, (grid.cells_on(true) for _, true in pairs)),
        Counter(reply["verdict"] for reply, _ in pairs),
        sum(reply["verdict"] == "cracked" and not true for reply, true in pairs),
        [
            max(float(np.linalg.norm(np.diff(c, axis=0), axis=1).sum()) for c in true)
            for reply, true in pairs
            if reply["verdict"] == "intact" and true
        ],
    )


def ert_cases(client: httpx.Client, data: Path, name: str) -> Scored:
    replies = (
        post(client, "/predict/ert", delta_v, model=name, store="false")
        for delta_v in np.load(data / name / "cases.npz")["delta_v"]
    )
    return scored(name, replies, json.loads((data / name / "truth.json").read_text()))


def wave_records(client: httpx.Client, data: Path, *, with_baselines: bool) -> Scored:
    name = "wave-plate"
    truths = json.loads((data / name / "truth.json").read_text())
    structure = f"benchmark-{name}" + "-with-baselines" * with_baselines
    if with_baselines:  # One for each source: the server picks among them.
        for file in sorted({truth["baseline"] for truth in truths.values()}):
            post(
                client,
                f"/structures/{structure}/baselines",
                np.load(data / name / file),
                model=name,
            )
    replies = (
        post(client, "/predict/wave", values, model=name, structure=structure, store="false")
        for values in (np.load(data / name / file) for file in truths)
    )
    return scored(name, replies, truths.values())


def tank_scores(client: httpx.Client, data: Path, level: int) -> Iterator[float]:
    """Level n loses electrodes 1 to 2 (n − 1)."""
    name, folder = "ert-tank", data / "ktc2023"
    rig = load_rig(find_rig(name))
    assert isinstance(rig, ErtRig)
    lost = (rig.readings.electrode_indices < 2 * (level - 1)).any(axis=1)
    empty_v = loadmat(folder / "ref.mat")["Uelref"].ravel()
    for target in range(1, 5):
        delta_v = np.where(
            lost, np.nan, loadmat(folder / f"data{target}.mat")["Uel"].ravel() - empty_v
        )
        reply = post(client, "/predict/ert", delta_v, model=name, store="false")
        yield score(reply, loadmat(folder / f"true{target}.mat")["truth"])


def _row(name: str, result: Scored) -> str:
    overlap = result.overlap
    missed = ", ".join(f"{1e3 * length_m:.1f}" for length_m in result.wrong_intacts_m) or "none"
    dice, accuracy = (
        f"{value:.3f} ({low:.2f}-{high:.2f})"
        for value, (low, high) in (
            (overlap.dice, overlap.dice_interval()),
            (overlap.accuracy, overlap.accuracy_interval()),
        )
    )
    return (
        f"{name:<28}Dice {dice}  accuracy {accuracy}\n"
        f"{'':<28}{dict(result.verdicts)}; {result.false_calls} false calls; "
        f"cracks called intact, in mm: {missed}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores a running server on the test data.")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    url, data = parser.parse_args().url, Path(os.environ.get("FISSURA_TEST_DATA", ""))
    if not (data / "ktc2023").is_dir():
        parser.error("set FISSURA_TEST_DATA to the test data's folder")
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        print("Intervals are 95%.")
        print(_row("wave-plate", wave_records(client, data, with_baselines=False)))
        print(_row("wave-plate, with baselines", wave_records(client, data, with_baselines=True)))
        for name in ("ert-flexural", "ert-shear"):
            print(_row(name, ert_cases(client, data, name)))
        for level in LEVELS:
            scores = list(tank_scores(client, data, level))
            each = "  ".join(f"{value:.3f}" for value in scores)
            print(f"{f'ert-tank, level {level}':<28}score {np.mean(scores):.3f} a target: {each}")


if __name__ == "__main__":
    main()
