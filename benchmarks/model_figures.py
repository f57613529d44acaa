"""Draws the shipped models' reliability diagrams and detection curves from their cards.

python -m benchmarks.model_figures docs/figures/models.png
"""

import sys
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit, logit

from app.inference.bundle import read_card
from app.shipped import shipped_folder

_LEGEND: dict[str, Any] = {"fontsize": 8, "loc": "upper center", "bbox_to_anchor": (0.5, -0.22)}
_NAMES = {"simulation": "no baseline", "baseline": "baseline"}


def draw_reliability(axes: Axes, by_reference: dict[str, Any]) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for reference, scores in by_reference.items():
        for key, name, style in (
            ("cell_calibration", "cells", "o-"),
            ("crack_probability_calibration", "crack_probability", "s"),
        ):
            count, stated, observed = np.array(scores[key]["bins"]).T
            shown = count >= 20  # Fewer say nothing.
            label = f"{name}, {_NAMES[reference]}" if len(by_reference) > 1 else name
            axes.plot(stated[shown], observed[shown], style, markersize=4, label=label)
    axes.set(xlabel="Stated probability", ylabel="Share that were damaged")
    axes.legend(**_LEGEND)


def draw_detection(axes: Axes, curves: dict[str, Any]) -> None:
    a90_m = [groups["all"]["a90_m"] for groups in curves.values()]
    size_m = np.geomspace(min(a90_m) / 8, max(a90_m) * 4, 200)
    axes.axhline(0.9, color="0.7", linewidth=1)
    for name, groups in curves.items():
        reference, condition = name.split(", ")
        curve = groups["all"]
        found = expit(logit(0.9) + curve["slope"] * np.log(size_m / curve["a90_m"]))
        label = f"{condition}, {_NAMES[reference]}" if len(curves) > 2 else condition
        axes.semilogx(1e3 * size_m, found, label=label)
    axes.set(xlabel="Size, mm", ylabel="Probability of detection")
    axes.legend(**_LEGEND)


def main() -> None:
    folders = sorted(shipped_folder("models").iterdir())
    figure = Figure(figsize=(3.2 * len(folders), 7.5), layout="constrained")
    for folder, (top, bottom) in zip(folders, figure.subplots(2, len(folders)).T, strict=True):
        metrics = read_card(folder).metrics
        top.set_title(folder.name)
        draw_reliability(top, metrics["by_reference"])
        draw_detection(bottom, metrics["detection_curves"])
    figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
