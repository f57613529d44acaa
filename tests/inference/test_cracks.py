from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from app.inference.bundle import Tracing
from app.inference.cracks import trace_cracks
from app.inference.regions import outline_regions
from app.rigs import find_rig, load_rig

PLATE, PANEL, SKIN, TANK = (
    load_rig(find_rig(name)) for name in ("wave-plate", "ert-shear", "ert-flexural", "ert-tank")
)


def map_of(rig, *lines_m, blur=0.0):
    return ndimage.gaussian_filter(rig.grid.cells_on(map(np.array, lines_m)).astype("f"), blur)


def gap_m(crack, line_m):
    return shapely.hausdorff_distance(
        shapely.LineString(crack.points_m), shapely.LineString(line_m), 0.05
    )


@given(degrees=st.floats(0, 180), length_m=st.floats(0.008, 0.06), blur=st.sampled_from([0, 1]))
def test_a_straight_crack_is_found_however_it_lies_and_however_blurred(degrees, length_m, blur):
    half_m = length_m / 2 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    line_m = np.add((0.0473, 0.0521), [-half_m, half_m])
    (crack,) = trace_cracks(map_of(PLATE, line_m, blur=blur), PLATE, Tracing(half_width_cells=2))
    # A tip is known to a cell, whose diagonal is 1.4 mm.
    assert gap_m(crack, line_m) < 0.0015
    assert crack.length_m == pytest.approx(length_m, abs=0.002)


def test_cracks_side_by_side_stay_two_and_come_longest_first():
    short_m, bent_m = [(0.4, 0.5), (0.7, 0.52)], [(0.3, 0.3), (0.7, 0.34), (1.0, 0.55)]
    first, second = trace_cracks(map_of(PANEL, short_m, bent_m, blur=0.5), PANEL, Tracing())
    assert max(gap_m(first, bent_m), gap_m(second, short_m)) < PANEL.grid.cell_m[0]


def test_a_crack_from_the_edge_starts_on_it():
    (crack,) = trace_cracks(map_of(SKIN, [(0.09, 0), (0.094, 0.021)]), SKIN, Tracing())
    assert min(y for _, y in crack.points_m) == 0
    assert crack.length_m == pytest.approx(0.0214, abs=0.0015)  # Half a cell.


@pytest.mark.parametrize("peak", [0.05, 1e-6, 0])
def test_a_faint_map_still_gives_its_best_guess(peak):
    (crack,) = trace_cracks(peak * map_of(PANEL, [(0.4, 0.5), (0.7, 0.52)]), PANEL, Tracing())
    assert crack.probability < 0.2
    assert crack.length_m > 0


def test_regions_have_their_kind_and_area():
    x, y = np.meshgrid(TANK.grid.x_m, TANK.grid.y_m)
    ring = (np.hypot(x - 0.04, y) < 0.03) & (np.hypot(x - 0.04, y) > 0.01)
    maps = np.stack([ring, np.hypot(x + 0.05, y - 0.02) < 0.02]).astype("f")
    void, wet = outline_regions(maps, TANK.grid, Tracing(), has_void=True)
    assert (void.kind, wet.kind) == ("void", "wet_patch")
    # Counting cells of 3.6 mm gives these discs' areas to a few per cent.
    assert [void.area_m2, wet.area_m2] == pytest.approx(np.pi * np.square([0.03, 0.02]), rel=0.06)
    assert shapely.Polygon(wet.outline_m).centroid.distance(shapely.Point(-0.05, 0.02)) < 0.001


@given(seed=st.integers(0, 10_000))
def test_a_winding_crack_passes_through_the_cells_that_a_sharp_map_marks(seed):
    rng = np.random.default_rng(seed)
    line_m = np.column_stack([np.linspace(0.3, 1.1, 9), 0.3 + rng.uniform(-0.02, 0.05, 9).cumsum()])
    marked = map_of(PANEL, line_m) > 0
    (crack,) = trace_cracks(marked.astype("f"), PANEL, Tracing())
    assert np.sum(PANEL.grid.cells_on([np.array(crack.points_m)]) != marked) <= 1  # One at a tip.
    # Keeping to the cells must not make it zigzag: half a cell at each tip, and 3% of its length.
    assert crack.length_m == pytest.approx(shapely.LineString(line_m).length, abs=0.06)


def test_cracks_on_two_sides_of_a_hole_stay_out_of_it():
    rig = load_rig(Path(__file__).parents[2] / "examples/l-skin/rig.toml")
    left_m, right_m = [(0.0699, 0.081), (0.062, 0.081)], [(0.0901, 0.081), (0.098, 0.081)]
    cracks = trace_cracks(map_of(rig, left_m, right_m), rig, Tracing(threshold=0.3))
    assert len(cracks) == 2
    assert max(crack.length_m for crack in cracks) < 0.013  # 8 mm, and one cell of 5.
