import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from app.drawing import draw_map
from app.inference.assessment import Crack
from app.rigs import find_rig, load_rig
from app.rigs.specimen import Specimen

WHITE = (255, 255, 255)


def drawn(rig, maps=None, **found):
    """A function that gives the picture's colour at a point in metres."""
    canvas = FigureCanvasAgg(Figure())
    axes = canvas.figure.add_subplot()
    draw_map(axes, rig, maps, **found)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3].astype(int)

    def colour(*point_m):
        column, row = axes.transData.transform(point_m).astype(int)
        return tuple(pixels[row, column])

    return colour


def is_red(colour):
    return colour[0] > 2 * colour[2]


@pytest.fixture(scope="module")
def tank():
    return load_rig(find_rig("ert-tank"))


def test_each_layer_lies_where_its_cells_are_and_only_on_the_specimen(tank):
    x, y = np.meshgrid(tank.grid.x_m, tank.grid.y_m)
    colour = drawn(tank, np.array([(x > 0) & (y < 0), (x < 0) & (y < 0)], dtype=float))
    assert is_red(colour(0.05, -0.05))
    assert is_red(colour(-0.05, -0.05)[::-1])
    assert len(set(colour(0.05, 0.05))) == 1
    assert colour(0.105, -0.105) == WHITE


def test_a_hole_is_empty():
    specimen = Specimen(radius_m=0.115, holes=[{"radius_m": 0.02}])
    rig = load_rig(find_rig("ert-tank"))
    rig = type(rig).model_validate(rig.model_dump(exclude_unset=True) | {"specimen": specimen})
    colour = drawn(rig, np.ones((8, 8)))
    assert colour(0, 0) == WHITE
    assert is_red(colour(0.05, 0))


def test_cracks_and_dead_electrodes_are_marked(tank):
    crack = Crack(points_m=[(0.02, 0.03), (0.06, 0.03)], length_m=0.04, probability=1)
    colour = drawn(tank, cracks=[crack], dead_sensors=[1])
    assert sum(colour(0.04, 0.03)) < sum(colour(0.04, -0.03)) / 2
    assert is_red(colour(*tank.sensors_m[0]))
    assert not is_red(colour(*tank.sensors_m[1]))
