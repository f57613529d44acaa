from collections import Counter

import numpy as np
import pytest

from training.papers.ert_data import load_splits
from training.papers.ert_networks import SHEAR
from training.papers.plans import ErtPlan, WavePlan
from training.papers.rigs import PaperRig
from training.papers.wave_data import lay_out
from training.papers.wave_sweep import plate_rig


@pytest.fixture(scope="module")
def splits():
    return lay_out(plate_rig(), WavePlan(per_plate=8))


def samples_of(plates):
    return [sample for plate in plates for sample in plate]


def test_the_wave_splits_are_the_papers(splits):
    assert len(samples_of(splits["training"])) == 3040
    types = Counter(sample.type for sample in samples_of(splits["test"]))
    assert types == {"N": 144, "R": 8, "S": 8, "C": 160}
    assert Counter(map(len, splits["test"])) == {1: 160, 16: 10}
    assert all(s.damage.is_intact == (s.type == "R") for s in samples_of(splits["training"]))


def test_type_s_is_one_crack_moved_a_little_in_different_plates(splits):
    lines_m = [s.damage.cracks[0].points_m for s in samples_of(splits["test"]) if s.type == "S"]
    assert 0 < np.ptp(lines_m, axis=0).max() <= 0.002
    assert all(sum(s.type == "S" for s in plate) <= 1 for plate in splits["training"])


def test_seven_test_cracks_and_no_validation_cracks_are_in_the_training_set(splits):
    lines = {
        split: {c.points_m.tobytes() for s in samples_of(plates) for c in s.damage.cracks}
        for split, plates in splits.items()
    }
    assert len(lines["test"] & lines["training"]) == 7
    assert not lines["validation"] & (lines["training"] | lines["test"])


def test_ert_splits_differ_and_can_be_labelled_on_another_grid(tmp_path):
    plan = ErtPlan(validation_samples=16)
    training, validation = load_splits(SHEAR, plan, 16, tmp_path)
    assert not np.array_equal(training.samples.baselines, validation.samples.baselines)
    fine, _ = load_splits(PaperRig(SHEAR.name, (82, 56)), plan, 16, tmp_path)
    coarse = fine.samples.labels.reshape(16, 1, 28, 2, 41, 2).any(axis=(3, 5))
    assert coarse.any()
    assert np.array_equal(coarse, training.samples.labels)
    rng, all_of_them = np.random.default_rng(0), np.arange(16)
    first, second = (training.draw(all_of_them, rng).inputs["delta_v"] for _ in range(2))
    assert not np.array_equal(first, second)
