"""Scores what a model reports for the rig's own range of damage and noise."""

from collections import defaultdict

import numpy as np
import shapely

from app.arrays import BoolArray
from app.inference.assessment import Assessment, Verdict
from app.inference.model import Model
from app.inference.screening import BASELINE, SIMULATION
from app.rigs import Rig
from training.methods import references
from training.scoring.metrics import Overlap, Reliability, reported_cells
from training.scoring.stress import drifted
from training.scoring.trials import Case, Losses, Trials, cases, intact_cases
from training.simulator import Stream

# Nearly all cells are plainly sound, and would hide the calibration of the rest.
_LEAST_CELL_PROBABILITY = 0.01


class Tally:
    """Gathers one model's replies under one condition."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._true: list[BoolArray] = []
        self._reported: list[BoolArray] = []
        self.verdicts: list[Verdict] = []
        self._squares: list[tuple[float, float]] = []
        self._length_errors_m: list[float] = []
        self._cells, self._anywhere = Reliability(_LEAST_CELL_PROBABILITY), Reliability()

    def add(self, case: Case, assessment: Assessment) -> None:
        rig, findings, cracks = self._rig, assessment.findings, case.damage.cracks
        self.verdicts.append(findings.verdict)
        self._true.append(case.damage.cells(rig.scored_grid))
        self._reported.append(reported_cells(findings.cracks, findings.regions, rig.scored_grid))
        labels = case.damage.cells(rig.grid)[: rig.map_layers]
        maps = np.zeros(labels.shape) if assessment.maps is None else assessment.maps
        self._squares.append((float(np.mean((maps - labels) ** 2)), float(labels.mean())))
        if findings.crack_probability is not None:
            self._cells.add(maps, labels)
            self._anywhere.add(np.array([findings.crack_probability]), np.array([labels[0].any()]))
        if len(cracks) == 1 and findings.cracks:
            true_m = shapely.LineString(cracks[0].points_m).length
            self._length_errors_m.append(findings.cracks[0].length_m - true_m)

    @property
    def overlap(self) -> Overlap:
        return Overlap.of(self._reported, self._true)

    def share(self, verdict: Verdict) -> float:
        return self.verdicts.count(verdict) / len(self.verdicts)

    def summary(self) -> dict[str, object]:
        mse, zero_mse = np.mean(self._squares, axis=0).tolist()
        summary: dict[str, object] = {
            **self.overlap.summary(),
            "mse": mse,
            "mse_of_an_all_zero_map": zero_mse,
            "cannot_assess": self.share("cannot_assess"),
            "cell_calibration": self._cells.summary(),
            "crack_probability_calibration": self._anywhere.summary(),
        }
        if errors_m := self._length_errors_m:
            summary["length_error_m"] = {
                "median": float(np.median(errors_m)),
                "median_size": float(np.median(np.abs(errors_m))),
                "size_that_9_in_10_are_within": float(np.quantile(np.abs(errors_m), 0.9)),
            }
        return summary


def measure_accuracy(model: Model, trials: Trials) -> dict[str, dict[str, object]]:
    """For each reference: the test cases, the same with sensors lost, and intact ones."""
    rig, losses = model.rig, Losses(model.rig)
    tallies: dict[tuple[str, str], Tally] = defaultdict(lambda: Tally(rig))

    def score(name: str, case: Case) -> None:
        for reference in references(rig):
            tallies[reference, name].add(case, case.assess(model, reference))
        if SIMULATION not in references(rig):
            moved = drifted(case)
            tallies[BASELINE, f"drifted {name}"].add(moved, moved.assess(model, BASELINE))

    for case in cases(rig, Stream.TEST, trials):
        score("test", case)
        lossy = losses.apply(case, losses.few)
        for reference in references(rig):
            tallies[reference, "lossy"].add(case, case.assess(model, reference, lossy))
    for case in intact_cases(rig, Stream.TEST, trials):
        score("intact", case)

    def summary(reference: str) -> dict[str, object]:
        figures = tallies[reference, "test"].summary() | {
            "intact_called_cracked": tallies[reference, "intact"].share("cracked"),
            "intact_cannot_assess": tallies[reference, "intact"].share("cannot_assess"),
            "with_sensors_lost": {
                "lost": losses.few,
                "dice": tallies[reference, "lossy"].overlap.dice,
            },
        }
        if SIMULATION not in references(rig):
            figures["with_drift"] = {
                "dice": tallies[reference, "drifted test"].overlap.dice,
                "intact_called_cracked": tallies[reference, "drifted intact"].share("cracked"),
                "intact_cannot_assess": tallies[reference, "drifted intact"].share("cannot_assess"),
            }
        return figures

    return {reference: summary(reference) for reference in references(rig)}
