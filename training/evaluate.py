"""Scores a bundle, through the server's own code, on specimens that chose nothing in it."""

import json
from pathlib import Path
from typing import Any

from app.inference.bundle import CARD_FILE, Card
from app.inference.model import load_model
from training.files import write_text
from training.scoring.accuracy import measure_accuracy
from training.scoring.stress import measure_stress
from training.scoring.trials import Trials

_STRESS_SHARE = 0.1


def evaluate(bundle: Path, trials: Trials, *, record: bool = False) -> dict[str, Any]:
    """The figures, which with `record` also go into the bundle's card."""
    model = load_model(bundle)
    figures = rounded(
        {
            "test_set": vars(trials),
            "by_reference": measure_accuracy(model, trials),
            **measure_stress(model, trials.share(_STRESS_SHARE)),
        }
    )
    if record:
        write_card(bundle, model.card.model_copy(update={"metrics": model.card.metrics | figures}))
    return figures


def rounded(figures: dict[str, Any]) -> dict[str, Any]:
    """To four significant digits."""
    result: dict[str, Any] = json.loads(
        json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}")
    )
    return result


def write_card(bundle: Path, card: Card) -> None:
    write_text(bundle / CARD_FILE, card.model_dump_json(indent=1) + "\n")
