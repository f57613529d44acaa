"""The ERT paper's data sets: difference voltages, with new noise at each draw, and their cracks."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.arrays import BoolArray, IntArray
from app.rigs import Grid, Rig
from training.batches import Batch
from training.dataset import DataSet, Samples, specimen_path
from training.noise import with_noise
from training.papers.plans import ErtPlan
from training.papers.rigs import PaperRig
from training.simulate import simulate


@dataclass(frozen=True)
class Voltages:
    """One split in memory, as the training loop draws from it."""

    rig: Rig
    samples: Samples

    def __len__(self) -> int:
        return len(self.samples)

    def draw(self, indices: IntArray, rng: np.random.Generator) -> Batch:
        samples = self.samples
        baselines_v = samples.baselines[samples.specimen[indices]]
        delta_v = with_noise(self.rig, samples.measurements[indices], baselines_v, rng)
        return Batch({"delta_v": delta_v}, samples.labels[indices])

    def of_cells(self, cells: range) -> "Voltages":
        """With only these cells' labels, as one row."""
        labels = self.samples.labels.reshape(len(self), 1, 1, -1)[..., cells]
        return replace(self, samples=replace(self.samples, labels=labels))


def load_splits(rig: PaperRig, plan: ErtPlan, count: int, study: Path) -> tuple[Voltages, Voltages]:
    """So many training samples, and the validation samples. What is missing is simulated."""
    folder = study / "data" / rig.name
    # Their seeds differ, so they share no specimen.
    return (
        _load(rig, folder / "training", count, 2 * plan.seed),
        _load(rig, folder / "validation", plan.validation_samples, 2 * plan.seed + 1),
    )


def _load(rig: PaperRig, folder: Path, count: int, seed: int) -> Voltages:
    simulate(rig.bundled_path, folder, count=count, seed=seed)
    sizes = DataSet(folder).manifest.sizes()
    baselines, measurements, labels = [], [], []
    for index, size in enumerate(sizes):
        with np.load(specimen_path(folder, index)) as file:
            baselines.append(file["baseline"])
            measurements.append(file["measurements"][:size])
            cells = _cells(file["damage"].item(), rig.grid) if rig.cells else file["labels"]
            labels.append(cells[:size])
    specimen = np.repeat(np.arange(len(sizes)), sizes)
    samples = Samples(
        np.concatenate(measurements), np.stack(baselines), specimen, np.concatenate(labels)
    )
    return Voltages(rig.bundled, samples)


def _cells(damages_json: bytes, grid: Grid) -> BoolArray:
    """The labels of a specimen file's cracks on another grid than its own."""
    lines_m = ([crack["points_m"] for crack in each["cracks"]] for each in json.loads(damages_json))
    return np.stack([grid.cells_on(lines) for lines in lines_m])[:, None]
