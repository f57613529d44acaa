"""The wave paper's tables, on its own test set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.arrays import BoolArray, FloatArray
from training.loop import History
from training.papers.losses import Focal
from training.papers.tables import table
from training.papers.wave_data import TYPES, Plates, Records
from training.papers.wave_sweep import PUBLISHED
from training.scoring.metrics import Overlap

BINARISING = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
LEAST_SIZES = (0.0, 0.001, 0.002, 0.003, 0.004)
_TOLERANCES = (0.1, 0.3, 0.5, 0.7, 0.9)
# What the paper's text says of its figure 18.
_PUBLISHED_BY_SIZE = ("0.769", "", "about 0.87", "above 0.9", "0.95")


@dataclass(frozen=True)
class Result:
    """One network's probabilities on the test set."""

    maps: FloatArray
    test: Records
    history: History

    def overlap(self, binarising: float = 0.5) -> Overlap:
        return Overlap.of(self.maps > binarising, self.test.labels)

    def accuracy(self, among: BoolArray) -> float:
        """NaN if there are no such samples."""
        if not among.any():
            return np.nan
        return Overlap.of(self.maps[among] > 0.5, self.test.labels[among]).accuracy


def data_table(splits: Mapping[str, Plates]) -> str:
    rows = []
    for split, plates in splits.items():
        counts = Counter(sample.type for plate in plates for sample in plate)
        rows.append([split, *(counts[each] for each in TYPES), counts.total(), len(plates)])
    return table("The data set", ("Split", *TYPES, "Samples", "Lattices"), rows)


def sweep_tables(results: Mapping[Focal, Result]) -> list[str]:
    def row(loss: Focal) -> Sequence[object]:
        ours, epochs = ["not run"] * 5, 0
        if result := results.get(loss):
            overlap, epochs = result.overlap(), len(result.history.training)
            scores = overlap.precision, overlap.recall, overlap.iou, overlap.dice, overlap.accuracy
            ours = [f"{score:.3f}" for score in scores]
        pairs = (f"{our} ({its:.3f})" for our, its in zip(ours, PUBLISHED[loss], strict=True))
        return [f"{loss.gamma:g}", f"{loss.alpha:g}", epochs, *pairs]

    losses = sorted(PUBLISHED, key=lambda loss: (loss.gamma, loss.alpha))
    header = ("γ", "α", "Epochs", "Precision", "Recall", "IoU", "DSC", "Accuracy")
    return [
        table(
            "Table 2: ours (published)", header, (row(loss) for loss in losses if not loss.gamma)
        ),
        table("Table 3: ours (published)", header, (row(loss) for loss in losses if loss.gamma)),
    ]


def thresholds_table(result: Result) -> str:
    rows = []
    for binarising in BINARISING:
        overlap = result.overlap(binarising)
        accuracies = (float(np.mean(overlap.case_ious > each)) for each in _TOLERANCES)
        rows.append([str(binarising), overlap.dice, *accuracies])
    header = ("T_bin", "DSC", *(f"T_tol = {each}" for each in _TOLERANCES))
    return table("Accuracy against the two thresholds", header, rows)


def sizes_table(result: Result) -> str:
    rows = []
    for least, published in zip(LEAST_SIZES, _PUBLISHED_BY_SIZE, strict=True):
        among = result.test.sizes >= least
        rows.append([f"{least:g}", int(among.sum()), result.accuracy(among), published])
    header = ("Least crack size", "Samples", "Accuracy", "Published")
    return table("Accuracy against crack size", header, rows)


def types_table(result: Result) -> str:
    types = np.array([sample.type for sample in result.test.samples])
    row = [result.accuracy(types == each) for each in TYPES]
    return table("Accuracy by type", list(TYPES), [row])
