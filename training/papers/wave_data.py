"""The wave paper's data set, whose samples are of four types.

N: a random crack in a random plate. R: no crack. S: similar cracks in different plates.
C: different cracks in one plate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np
from tqdm import tqdm

from app.arrays import FloatArray, IntArray
from app.rigs import WaveRig
from training.batches import Batch
from training.damage import Damage, draw_crack
from training.files import atomic
from training.noise import with_noise
from training.papers.plans import WavePlan
from training.simulator import Stream
from training.wave.explicit import ExplicitSolver
from training.wave.plate import draw_plate

TYPES = "NRSC"
SPLITS = ("training", "validation", "test")
_CRACKS_OF_A_C_PLATE = 16
_PLATES_OF_AN_S_CRACK = 8
# A type S crack is its group's, moved by up to a particle's spacing along each axis.
_S_SHIFT_M = 0.001
_TEST_CRACKS_FROM_TRAINING = 7 / 320


@dataclass(frozen=True)
class Sample:
    type: str
    damage: Damage


Plates = list[list[Sample]]
"""The samples that share each lattice."""


class Records:
    """One split in memory, as the training loop draws from it."""

    def __init__(self, rig: WaveRig, samples: Sequence[Sample], records: FloatArray) -> None:
        self.samples, self.records = samples, records
        self.labels = np.stack([sample.damage.cells(rig.scored_grid)[:1] for sample in samples])
        self.sizes = crack_sizes(rig, samples)

    def __len__(self) -> int:
        return len(self.samples)

    def draw(self, indices: IntArray, rng: np.random.Generator) -> Batch:
        return Batch({"record": self.records[indices]}, self.labels[indices])


def crack_sizes(rig: WaveRig, samples: Sequence[Sample]) -> FloatArray:
    """The paper's measure: the share of the 100 × 100 label's cells that are cracked."""
    return np.array([sample.damage.cells(rig.grid)[0].mean() for sample in samples])


def lay_out(rig: WaveRig, plan: WavePlan) -> dict[str, Plates]:
    """Each split's damage, plate by plate."""
    rngs = Stream.PAPERS.generator(plan.seed, 0).spawn(len(SPLITS))
    training = _draw_samples(rig, plan.samples, rngs[0])
    validation = _draw_samples(rig, plan.validation_samples, rngs[1])
    test = _draw_samples(rig, plan.test_samples, rngs[2])
    repeated = round(_TEST_CRACKS_FROM_TRAINING * plan.test_samples)
    test[:repeated] = training[:repeated]
    plates = (_deal(training, plan.per_plate), _deal(validation, plan.per_plate), _deal(test, 1))
    return dict(zip(SPLITS, plates, strict=True))


def _draw_samples(rig: WaveRig, count: int, rng: np.random.Generator) -> list[Sample]:
    """In the order of `TYPES`, and in the shares of the paper's test set: 144, 8, 8 and 160."""

    def cracked() -> Damage:
        assert rig.damage.cracks
        return Damage((draw_crack(rig.damage.cracks, rig.specimen.region, rng),))

    def shifted(damage: Damage) -> Damage:
        shift_m = rng.uniform(-_S_SHIFT_M, _S_SHIFT_M, 2)
        low_m, high_m = np.reshape(rig.specimen.region.bounds, (2, 2))
        (crack,) = damage.cracks
        return Damage((replace(crack, points_m=(crack.points_m + shift_m).clip(low_m, high_m)),))

    few, half = ceil(count / 40), count // 2
    patterns = [cracked() for _ in range(ceil(few / _PLATES_OF_AN_S_CRACK))]
    return [
        *(Sample("N", cracked()) for _ in range(count - half - 2 * few)),
        *(Sample("R", Damage()) for _ in range(few)),
        *(Sample("S", shifted(patterns[i // _PLATES_OF_AN_S_CRACK])) for i in range(few)),
        *(Sample("C", cracked()) for _ in range(half)),
    ]


def _deal(samples: list[Sample], per_plate: int) -> Plates:
    """Deals types N, R and S round the plates, which parts similar cracks. Then come type C's."""
    loose = [sample for sample in samples if sample.type != "C"]
    plates, each = ceil(len(loose) / per_plate), _CRACKS_OF_A_C_PLATE
    return [
        *(loose[index::plates] for index in range(plates)),
        *(samples[start : start + each] for start in range(len(loose), len(samples), each)),
    ]


def load_split(rig: WaveRig, plan: WavePlan, split: str, study: Path) -> Records:
    """Simulates those of the split's plates that the study's folder lacks, and reads them all."""
    plates, folder = lay_out(rig, plan)[split], study / "data" / split
    folder.mkdir(parents=True, exist_ok=True)
    samples = [sample for plate in plates for sample in plate]
    records = np.empty((len(samples), *rig.measurement_shape), dtype=np.float16)
    start = 0
    for index, plate in enumerate(tqdm(plates, desc=split, unit="plate", mininterval=2)):
        path = folder / f"plate-{index:06d}.npy"
        if not path.exists():
            rng = Stream.PAPERS.generator(plan.seed, index + ((1 + SPLITS.index(split)) << 32))
            with atomic(path) as partial, partial.open("wb") as file:
                np.save(file, _simulate(rig, plate, rng))
        records[start : start + len(plate)] = np.load(path)
        start += len(plate)
    return Records(rig, samples, records)


def _simulate(rig: WaveRig, plate: Sequence[Sample], rng: np.random.Generator) -> FloatArray:
    """With the rig's noise, at a peak of 1, in half precision."""
    source = int(rng.integers(len(rig.sources)))
    records_m = ExplicitSolver(draw_plate(rig, rng)).records([s.damage for s in plate], source)
    records = records_m / np.abs(records_m).max(axis=(1, 2, 3), keepdims=True)
    return with_noise(rig, records, records, rng).astype(np.float16)
