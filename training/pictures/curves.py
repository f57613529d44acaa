"""Reliability diagrams and detection curves, from a card's metrics."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import expit, logit

_LEGEND: dict[str, Any] = {"fontsize": 8, "loc": "upper center", "bbox_to_anchor": (0.5, -0.22)}
REFERENCE_NAMES = {"simulation": "no baseline", "baseline": "baseline"}


def draw_reliability(axes: Axes, by_reference: dict[str, Any]) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for reference, scores in by_reference.items():
        for key, name, style in (
            ("cell_calibration", "cells", "o-"),
            ("crack_probability_calibration", "crack_probability", "s"),
        ):
            count, stated, observed = np.reshape(scores[key]["bins"], (-1, 3)).T
            shown = count >= 20  # Fewer say nothing.
            label = f"{name}, {REFERENCE_NAMES[reference]}" if len(by_reference) > 1 else name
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
        label = f"{condition}, {REFERENCE_NAMES[reference]}" if len(curves) > 2 else condition
        axes.semilogx(1e3 * size_m, found, label=label)
    axes.set(xlabel="Size, mm", ylabel="Probability of detection")
    axes.legend(**_LEGEND)
