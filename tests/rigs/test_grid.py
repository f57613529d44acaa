import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from app.rigs import Grid

GRID = Grid(shapely.box(-1, 2, 2, 4), columns=9, rows=5)


@given(st.integers(0, 2**32), st.integers(2, 6))
def test_a_line_marks_the_cells_that_shapely_says_it_crosses(seed, points):
    line_m = np.random.default_rng(seed).uniform((-1, 2), (2, 4), (points, 2))
    x, y = np.meshgrid(GRID.x_m, GRID.y_m)
    dx, dy = GRID.cell_m / 2
    crossed = shapely.intersects(
        shapely.box(x - dx, y - dy, x + dx, y + dy), shapely.LineString(line_m)
    )
    assert np.array_equal(GRID.cells_on([line_m]), crossed)


def test_a_line_through_a_corner_leaves_the_cells_it_only_touches():
    grid = Grid(shapely.box(0, 0, 4, 4), 4, 4)
    assert np.array_equal(grid.cells_on([np.array([[0.0, 0], [4, 4]])]), np.eye(4, dtype=bool))


def test_an_area_covers_the_cells_whose_centres_it_holds():
    grid = Grid(shapely.box(0, 0, 4, 4), 4, 4)
    triangle_m = np.array([[0.0, 0], [3.2, 0], [0, 3.2]])
    assert grid.cells_in([triangle_m]).sum(axis=1).tolist() == [3, 2, 1, 0]


def test_cells_off_the_specimen_are_outside():
    grid = Grid(shapely.box(0, 0, 4, 4) - shapely.box(2, 2, 4, 4), 4, 4)
    assert grid.inside.sum(axis=1).tolist() == [4, 4, 2, 2]
