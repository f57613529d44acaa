import numpy as np
import pytest

from app.rigs import Grid
from training.papers.comparison import Answers, Comparison, compare, on_grid
from training.papers.ert_networks import SHEAR
from training.scoring.trials import Trials, cases
from training.simulator import Stream


def test_a_fine_cell_goes_to_the_coarse_cell_that_holds_its_centre():
    fine, coarse = (Grid(SHEAR.bundled.specimen.region, *cells) for cells in [(25, 7), (16, 5)])
    for row, column in np.ndindex(fine.shape):
        maps = np.zeros(fine.shape)
        maps[row, column] = 0.7
        place = np.array([fine.x_m[column], fine.y_m[row]]) / coarse.cell_m
        expected = np.zeros(coarse.shape)
        expected[int(place[1]), int(place[0])] = 0.7
        assert np.array_equal(on_grid(maps, coarse), expected)


def test_the_threshold_comes_from_validation_and_the_scores_from_the_test():
    def answers(*cells):
        truth = np.array([True, False, False, False]).reshape(1, 1, 1, 4)
        return Answers({"net": np.reshape(cells, truth.shape)}, truth, np.ones(1))

    row = Comparison(SHEAR.bundled, answers(0.305, 0.295, 0, 0), answers(1, 0.5, 0, 0)).row("net")
    assert row == ["net", "0.30", pytest.approx(2 / 3), 0.0, "0.0625", "0.2500"]


def test_the_test_set_is_the_one_that_all_models_share(tmp_path):
    rig = SHEAR.bundled

    def oracle(chunk):
        return np.stack([case.damage.cells(rig.grid)[:1] for case in chunk]).astype(np.float32)

    comparison = compare(rig, lambda: {"oracle": oracle}, 20, tmp_path)
    shared = list(cases(rig, Stream.TEST, Trials(count=20, seed=1, per_specimen=15)))
    assert np.array_equal(comparison.test.truth, oracle(shared))
    assert not np.array_equal(comparison.test.truth, comparison.validation.truth)
    assert comparison.row("oracle")[2:5] == [1.0, 1.0, "0.0000"]
