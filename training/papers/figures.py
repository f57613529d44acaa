"""The figures that both studies draw."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from app.drawing import draw_map
from app.rigs import Rig
from training.files import atomic
from training.loop import History

WIDTH_IN = 10.0
_DPI = 90


def page(rows: int, columns: int, height_in: float) -> tuple[Figure, NDArray[Any]]:
    """A figure, and its axes as [row, column]."""
    figure = Figure(figsize=(WIDTH_IN, height_in), dpi=_DPI, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def save_figure(figure: Figure, study: Path, name: str) -> None:
    (study / "figures").mkdir(exist_ok=True)
    with atomic(study / "figures" / f"{name}.png") as partial:
        figure.savefig(partial, format="png")


def maps_figure(rig: Rig, rows: Mapping[str, NDArray[Any]]) -> Figure:
    """A row of the same cases for each name. Maps are [case, layer, row, column]."""
    columns = len(next(iter(rows.values())))
    width_m, height_m = rig.grid.cell_m * rig.grid.shape[::-1]
    row_in = 0.9 * WIDTH_IN / columns * height_m / width_m + 0.35
    figure, grid = page(len(rows), columns, len(rows) * row_in)
    for row, (name, cases) in zip(grid, rows.items(), strict=True):
        for axes, maps in zip(row, cases, strict=True):
            images = draw_map(axes, rig, maps.astype(np.float32))
            axes.set_axis_off()
        row[0].set_title(name, loc="left", fontsize="medium")
    for image in images:
        figure.colorbar(image, ax=grid, ticks=[0, 0.5, 1], shrink=0.6, pad=0.01)
    return figure


def losses_figure(panels: Mapping[str, list[History]], validated_by: str = "loss") -> Figure:
    """A panel for each network, with a pair of curves for each part of it."""
    columns = min(len(panels), 5)
    rows = -(-len(panels) // columns)
    figure, grid = page(rows, columns, 2.6 * rows)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes, (name, histories) in zip(grid.flat, panels.items(), strict=False):
        for history in histories:
            epochs = np.arange(len(history.training)) + 1
            axes.plot(epochs, history.training, ".-", color="C0", label="training loss")
            axes.plot(
                epochs, history.validation, ".-", color="C1", label=f"validation {validated_by}"
            )
        axes.set_title(name, fontsize="medium")
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    grid[0, 0].legend(handles=grid[0, 0].lines[:2], fontsize="small")
    return figure
