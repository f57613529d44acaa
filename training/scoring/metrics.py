"""The papers' measures of a map, and of how honest its probabilities are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from app.arrays import BoolArray, FloatArray
from app.inference.assessment import Crack, Region
from app.rigs import Grid
from training.damage import Area, Damage
from training.damage import Crack as TrueCrack

_RELIABILITY_BINS = 10


@dataclass(frozen=True)
class Overlap:
    """Counts of cells in each case: truly damaged, reported, and both."""

    true: FloatArray
    reported: FloatArray
    both: FloatArray

    @classmethod
    def of(cls, reported: Iterable[BoolArray], true: Iterable[BoolArray]) -> "Overlap":
        counts = [(t.sum(), r.sum(), (t & r).sum()) for r, t in zip(reported, true, strict=True)]
        return cls(*np.array(counts, dtype=float).reshape(-1, 3).T)

    @property
    def dice(self) -> float:
        """Pooled over the cases, as are precision, recall and IoU."""
        return _ratio(2 * self.both.sum(), self.true.sum() + self.reported.sum())

    @property
    def precision(self) -> float:
        return _ratio(self.both.sum(), self.reported.sum())

    @property
    def recall(self) -> float:
        return _ratio(self.both.sum(), self.true.sum())

    @property
    def iou(self) -> float:
        return self.dice / (2 - self.dice)

    @property
    def case_ious(self) -> FloatArray:
        """1 where a case has no damage and none was reported."""
        union = self.true + self.reported - self.both
        return np.asarray(np.divide(self.both, union, out=np.ones_like(union), where=union > 0))

    @property
    def accuracy(self) -> float:
        """The share of cases whose IoU is above 0.5."""
        return float(np.mean(self.case_ious > 0.5))

    def dice_interval(self) -> tuple[float, float]:
        """95%, by resampling the cases."""
        picks = np.random.default_rng(0).integers(len(self.true), size=(2000, len(self.true)))
        dice = [Overlap(self.true[p], self.reported[p], self.both[p]).dice for p in picks]
        low, high = np.quantile(dice, [0.025, 0.975])
        return float(low), float(high)

    def accuracy_interval(self) -> tuple[float, float]:
        """95%, by Wilson's method."""
        test = binomtest(int(np.sum(self.case_ious > 0.5)), len(self.true))
        low, high = test.proportion_ci(method="wilson")
        return float(low), float(high)

    def summary(self) -> dict[str, float]:
        return {
            name: getattr(self, name) for name in ("dice", "accuracy", "precision", "recall", "iou")
        }


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0


def reported_cells(
    cracks: Sequence[Crack], regions: Sequence[Region] | None, grid: Grid
) -> BoolArray:
    """The cells that a reply's cracks pass through or its regions cover, as `Damage.cells`."""
    return Damage(
        tuple(TrueCrack(np.array(crack.points_m)) for crack in cracks),
        tuple(Area(region.kind, np.array(region.outline_m)) for region in regions or ()),
    ).cells(grid)


class Reliability:
    """Compares probabilities, in bins of equal width, with how often the thing was so."""

    def __init__(self, least: float = 0.0) -> None:
        self._least = least
        self._sums = np.zeros((3, _RELIABILITY_BINS))

    def add(self, probability: FloatArray, truth: BoolArray) -> None:
        kept = probability >= self._least
        probability, truth = probability[kept], truth[kept]
        bins = np.minimum(probability * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
        self._sums += [np.bincount(bins, w, _RELIABILITY_BINS) for w in (None, probability, truth)]

    def summary(self) -> dict[str, object]:
        """The expected calibration error, and each filled bin as [count, stated, observed]."""
        count, stated, observed = self._sums[:, self._sums[0] > 0]
        return {
            "error": float(np.abs(stated - observed).sum() / max(count.sum(), 1)),
            "bins": np.column_stack([count, stated / count, observed / count]).tolist(),
        }
