"""Draws the shipped models' reliability diagrams and detection curves from their cards.

python -m benchmarks.model_figures docs/figures/models.png
"""

import sys

from matplotlib.figure import Figure

from app.inference.bundle import read_card
from app.shipped import shipped_folder
from training.pictures.curves import draw_detection, draw_reliability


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
