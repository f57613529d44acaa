"""The study of Chen, Gallet, Huang, Liu and Smyl, from simulation to tables and figures."""

from pathlib import Path

import numpy as np

from app.arrays import IntArray
from app.rigs import ErtRig
from training.papers.classical import linear_imaging
from training.papers.comparison import COLUMNS, Answers, Comparison, Method, by_network, compare
from training.papers.ert_networks import (
    DESIGNS,
    FLEXURAL,
    SHEAR,
    parts,
    sample_count,
    train_all,
    trained,
)
from training.papers.figures import losses_figure, maps_figure, save_figure
from training.papers.fitting import read_history
from training.papers.plans import ErtPlan, claim
from training.papers.rigs import PaperRig
from training.papers.tables import table, write_tables

_RIGS = (FLEXURAL, SHEAR, PaperRig("ert-tank"))
_SIMPLE, _COMPLEX = (1, 2), (3, 4)
"""Numbers of cracks."""
_PUBLISHED_MSE = {
    "shear-ann": ("0.019, 0.022", "0.057, 0.046"),
    "shear-cnn": ("0.022, 0.015", "0.097, 0.065"),
    "shear-cnn-segments": ("0.025, 0.021", "0.088, 0.067"),
}
"""Table 6: two simple patterns and two complex ones."""


def reproduce_ert(plan: ErtPlan, study: Path) -> None:
    claim(study, plan)
    train_all(plan, study)
    comparisons = {rig.name: _compare(rig, plan, study) for rig in _RIGS}
    rows = [[rig, *each.row(name)] for rig, each in comparisons.items() for name in _reported(each)]
    tables = [
        _training_table(plan, study),
        _table_6(comparisons[SHEAR.name].test),
        table("The shared test sets", ("Rig", *COLUMNS), rows),
    ]
    write_tables(study, plan, tables)
    for rig, each in comparisons.items():
        chosen = _shown(each.test)
        maps = {name: each.test.maps[name][chosen] for name in _reported(each)}
        figure = maps_figure(each.rig, {"truth": each.test.truth[chosen], **maps})
        save_figure(figure, study, f"maps-{rig}")
    histories = {name: [read_history(folder) for folder in parts(study, name)] for name in DESIGNS}
    save_figure(losses_figure(histories), study, "losses")


def _compare(rig: PaperRig, plan: ErtPlan, study: Path) -> Comparison:
    def methods() -> dict[str, Method]:
        assert isinstance(rig.bundled, ErtRig)
        names = [name for name, design in DESIGNS.items() if design.rig.name == rig.name]
        return {name: by_network(trained(plan, study, name)) for name in names} | {
            f"linear imaging, α = {each:g}": linear_imaging(rig.bundled, each)
            for each in plan.regularisations
        }

    return compare(rig.bundled, methods, plan.cases, study / "maps" / rig.name)


def _reported(comparison: Comparison) -> list[str]:
    """The networks, and the linear imaging that did best in validation."""
    names = comparison.test.maps
    linear = max((name for name in names if name not in DESIGNS), key=comparison.best.__getitem__)
    return [*(name for name in names if name in DESIGNS), linear]


def _shown(test: Answers) -> IntArray:
    """The first two simple cases and the first two complex ones, or the first four damaged."""
    if np.isin(test.cracks, _COMPLEX).any():
        kinds = (np.flatnonzero(np.isin(test.cracks, kind)) for kind in (_SIMPLE, _COMPLEX))
        return np.concatenate([cases[:2] for cases in kinds])
    return np.flatnonzero(test.truth.any(axis=(1, 2, 3)))[:4]


def _training_table(plan: ErtPlan, study: Path) -> str:
    def row(name: str) -> list[object]:
        parameters = sum(p.numel() for p in trained(plan, study, name).parameters())
        epochs = [str(len(read_history(folder).training)) for folder in parts(study, name)]
        return [name, f"{parameters / 1e6:.1f}M", sample_count(plan, name), ", ".join(epochs)]

    return table("Training", ("Network", "Parameters", "Samples", "Epochs"), map(row, DESIGNS))


def _table_6(test: Answers) -> str:
    """The paper scores two cases of each kind. Here is the mean of all, beside their spread."""
    rows = []
    for name in (*_PUBLISHED_MSE, None):
        errors, row = test.squared_errors(name), [name or "all-zero map"]
        published = _PUBLISHED_MSE[name] if name else ("", "")
        for kind, theirs in zip((_SIMPLE, _COMPLEX), published, strict=True):
            ours = errors[np.isin(test.cracks, kind)]
            low, high = np.quantile(ours, [0.1, 0.9])
            row += [f"{ours.mean():.4f} ({low:.3f}-{high:.3f})", theirs]
        rows.append(row)
    header = ("Network", "Simple", "Published", "Complex", "Published")
    return table("Table 6: mean MSE (10th to 90th percentile)", header, rows)
