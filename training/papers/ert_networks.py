"""Trains the ERT paper's networks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from training.batches import joined
from training.loop import Lesson, Schedule, fixed_batches
from training.networks.layers import Network
from training.networks.paper_flexural_ann import PaperFlexuralAnn
from training.networks.paper_segmented_cnn import PaperSegmentedCnn, segment_cells
from training.networks.paper_shear_ann import PaperShearAnn
from training.networks.paper_shear_cnn import PaperShearCnn
from training.papers.ert_data import Voltages, load_splits
from training.papers.fitting import adam, fit_network, is_fitted, load_weights, network_folder
from training.papers.losses import cross_entropy
from training.papers.plans import ERT_NETWORKS, ErtPlan
from training.papers.rigs import PaperRig

FLEXURAL, SHEAR = PaperRig("ert-flexural"), PaperRig("ert-shear")
_FULL_FLEXURAL = PaperRig(FLEXURAL.name, (103, 49))  # The paper's 5047 outputs.
_PATIENCE = 100
# The paper gives neither of these.
_BATCH_SIZE, _L2 = 128, 1e-6


@dataclass(frozen=True)
class Design:
    rig: PaperRig
    build: Callable[[int, tuple[int, int], int], Network]
    is_segmented: bool = False

    def untrained(self, cells: range | None, narrowing: int) -> Network:
        """The network for these cells, or for the whole map."""
        (readings,) = self.rig.bundled.measurement_shape
        return self.build(readings, (1, len(cells)) if cells else self.rig.grid.shape, narrowing)


DESIGNS = dict(
    zip(
        ERT_NETWORKS,
        [
            Design(FLEXURAL, PaperFlexuralAnn),
            Design(_FULL_FLEXURAL, PaperFlexuralAnn),
            Design(SHEAR, PaperShearAnn),
            Design(SHEAR, PaperShearCnn),
            Design(SHEAR, PaperShearCnn, is_segmented=True),
        ],
        strict=True,
    )
)


def parts(study: Path, name: str) -> dict[Path, range | None]:
    """The folder of each part that is trained apart, and its cells if it hasn't all of them."""
    design, folder = DESIGNS[name], network_folder(study, name)
    if not design.is_segmented:
        return {folder: None}
    segments = segment_cells(design.rig.grid.shape)
    return {folder / f"segment-{number}": cells for number, cells in enumerate(segments, start=1)}


def sample_count(plan: ErtPlan, name: str) -> int:
    return plan.cnn_samples if DESIGNS[name].build is PaperShearCnn else plan.samples


def trained(plan: ErtPlan, study: Path, name: str) -> Network:
    design = DESIGNS[name]
    with torch.device("meta"):  # Drawing weights only to replace them takes seconds.
        blank = {f: design.untrained(c, plan.narrowing) for f, c in parts(study, name).items()}
    networks = [load_weights(network, folder) for folder, network in blank.items()]
    if design.is_segmented:
        return PaperSegmentedCnn(networks, design.rig.grid.shape).eval()
    return networks[0]


def train_all(plan: ErtPlan, study: Path) -> None:
    for name, design in DESIGNS.items():
        missing = {f: cells for f, cells in parts(study, name).items() if not is_fitted(f)}
        if not missing:
            continue
        splits = load_splits(design.rig, plan, sample_count(plan, name), study)
        for folder, cells in missing.items():
            training, validation = (split.of_cells(cells) if cells else split for split in splits)
            torch.manual_seed(plan.seed)
            network = _adapted(design.untrained(cells, plan.narrowing), training)
            schedule = Schedule(plan.epochs[name], _BATCH_SIZE, plan.seed, _PATIENCE, plan.decay)
            lesson = Lesson(training, validation, cross_entropy, adam(plan.rate, _L2), schedule)
            fit_network(network, lesson, folder)


def _adapted(network: Network, training: Voltages) -> Network:
    network.adapt(lambda: joined([batch.inputs for batch in fixed_batches(training, 256, 4096)]))
    return network
