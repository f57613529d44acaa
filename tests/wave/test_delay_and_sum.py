import numpy as np
import pytest
import shapely

from training.damage import Crack, Damage
from training.wave.delay_and_sum import DelayAndSum
from training.wave.explicit import ExplicitSolver
from training.wave.plate import draw_plate

LINES_M = np.array(
    [
        [(0.063, 0.071), (0.066, 0.078)],
        [(0.022, 0.035), (0.028, 0.033)],
        [(0.044, 0.023), (0.047, 0.027)],
    ]
)


@pytest.fixture(scope="module")
def imager(plate_rig):
    return DelayAndSum(plate_rig)


def test_it_finds_the_source_and_places_the_crack(plate_rig, imager):
    rng = np.random.default_rng(0)
    solver = ExplicitSolver(draw_plate(plate_rig, rng))
    pairs = [[Damage(), Damage((Crack(line_m, 0.0007),))] for line_m in LINES_M]
    records_m = np.stack([solver.records(pair, source) for source, pair in enumerate(pairs)], 1)
    baselines_m, records_m = records_m + rng.normal(0, 0.01 * records_m.std(), records_m.shape)
    assert imager.sources(records_m).tolist() == [0, 1, 2]
    for image, line_m in zip(imager.images(records_m, baselines_m), LINES_M, strict=True):
        row, column = np.unravel_index(image.argmax(), image.shape)
        peak = shapely.Point(plate_rig.grid.x_m[column], plate_rig.grid.y_m[row])
        assert peak.distance(shapely.LineString(line_m)) < 0.003  # A quarter of a P wavelength.
    assert not imager.images(baselines_m[:1], baselines_m[0]).any()


def test_a_wrong_shape_is_refused(plate_rig, imager):
    record = np.zeros(plate_rig.measurement_shape)
    with pytest.raises(ValueError, match=r"expected records of shape \[n, 81, 2000, 2\]"):
        imager.images(record, record)
