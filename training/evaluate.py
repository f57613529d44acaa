"""Scores a bundle, through the server's own code, on specimens that chose nothing in it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.inference.bundle import CARD_FILE, Card
from app.inference.model import load_model
from training.files import write_text
from training.scoring.accuracy import measure_accuracy
from training.scoring.stress import measure_stress
from training.scoring.trials import Trials

_STRESS_SHARE = 0.1
_ACCURACY_TIME = 0.8


def evaluate(bundle: Path, trials: Trials, *, record: bool = False) -> dict[str, Any]:
    """The figures, which with `record` also go into the bundle's card."""
    model = load_model(bundle)
    drawn_before = trials.supply.drawn["test"]
    by_reference = measure_accuracy(model, within(trials, _ACCURACY_TIME))
    test_set = {
        "count": trials.supply.drawn["test"] - drawn_before,
        "seed": trials.seed,
        "per_specimen": trials.per_specimen,
    }
    stress = measure_stress(model, within(trials.share(_STRESS_SHARE), 1))
    figures = rounded({"test_set": test_set, "by_reference": by_reference, **stress})
    if record:
        write_card(bundle, model.card.model_copy(update={"metrics": model.card.metrics | figures}))
    return figures


def within(trials: Trials, share: float) -> Trials:
    """For a measure that starts now, and may take this share of the time that is left."""
    return replace(trials, supply=replace(trials.supply, clock=trials.supply.clock.part(share)))


def rounded(figures: dict[str, Any]) -> dict[str, Any]:
    """To four significant digits."""
    result: dict[str, Any] = json.loads(
        json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}")
    )
    return result


def write_card(bundle: Path, card: Card) -> None:
    write_text(bundle / CARD_FILE, card.model_dump_json(indent=1) + "\n")
