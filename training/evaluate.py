"""Scores a bundle, through the server's own code, on specimens that chose nothing in it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.inference.bundle import CARD_FILE, Card, files_of, read_card
from app.inference.model import load_model
from training.files import write_text
from training.plan import least_cases
from training.real.labelled import score_labelled
from training.scoring.accuracy import measure_accuracy
from training.scoring.stress import measure_stress
from training.scoring.trials import Trials

_STRESS_SHARE = 0.1
_STRESS_SERIES = 8
_ACCURACY_TIME = 0.7


def evaluate(bundle: Path, trials: Trials, *, record: bool = False) -> dict[str, Any]:
    """The figures, which with `record` also go into the bundle's card."""
    model = load_model(bundle)
    drawn_before = trials.supply.drawn["test"]
    least = least_cases(model.rig)
    by_reference = measure_accuracy(model, within(trials, _ACCURACY_TIME, least_cases=least))
    test_set = {
        "count": trials.supply.drawn["test"] - drawn_before,
        "seed": trials.seed,
        "per_specimen": trials.per_specimen,
    }
    stress = measure_stress(model, within(trials.share(_STRESS_SHARE), 1, series=_STRESS_SERIES))
    figures = rounded({"test_set": test_set, "by_reference": by_reference, **stress})
    if record:
        add_to_card(bundle, figures)
    return figures


def evaluate_labelled(bundle: Path, folder: Path, *, record: bool = False) -> dict[str, Any]:
    """The same for the user's own measurements. The card gets only their summary."""
    figures = rounded(score_labelled(load_model(bundle), folder))
    if record:
        summary = {key: value for key, value in figures.items() if not key.endswith("files")}
        add_to_card(bundle, {"real_measurements": summary})
    return figures


def add_to_card(bundle: Path, figures: dict[str, Any]) -> None:
    card = read_card(bundle)
    write_card(files_of(bundle), card.model_copy(update={"metrics": card.metrics | figures}))


def within(trials: Trials, share: float, **supply: Any) -> Trials:
    """For a measure that starts now, and may take this share of the time that is left."""
    return replace(
        trials, supply=replace(trials.supply, clock=trials.supply.clock.part(share), **supply)
    )


def rounded(figures: dict[str, Any]) -> dict[str, Any]:
    """To four significant digits."""
    result: dict[str, Any] = json.loads(
        json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}")
    )
    return result


def write_card(bundle: Path, card: Card) -> None:
    write_text(bundle / CARD_FILE, card.model_dump_json(indent=1) + "\n")
