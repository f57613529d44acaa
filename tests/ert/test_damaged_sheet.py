import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ellipj, ellipk

from training.damage import Area, Crack, Damage
from training.ert.areas import AreaCover
from training.ert.damaged_sheet import RESIDUE

SPACING_M = 0.0153


def crack(*points_m, width_m=0.0):
    return Damage(cracks=(Crack(np.array(points_m, dtype=float), width_m),))


def mean_added_ohm(squares, start_m, end_m, width_m=0.0, reach_m=(0.03, 0.03)):
    """Over all the meshes, and over small shifts of the crack."""
    shifts_m = np.random.default_rng(0).uniform(-1, 1, (25, 2)) * reach_m
    damages = [crack(start_m + shift, end_m + shift, width_m=width_m) for shift in shifts_m]
    return np.mean([square.added_ohm(damage) for square in squares for damage in damages])


def slit_length_m(added_ohm):
    """A slit of length l across the middle of a unit strip adds −(2/π) ln cos(π l / 2)."""
    return 2 / np.pi * np.arccos(np.exp(-np.pi / 2 * added_ohm))


def notch_ohm(length_m):
    """What a slit from the middle of a bare side adds to a unit square.

    Jacobi's sn, of parameter 1/2, maps each half of the square onto a half plane, where the
    resistance between two stretches of the axis follows from their ends' cross-ratio.
    """
    tip, far = ellipj(ellipk(0.5) * (2 * length_m - 1), 0.5)[0], np.sqrt(2)
    cross_ratio = 2 * far * (1 - tip) / ((far - tip) * (far + 1))
    return 2 * ellipk(1 - cross_ratio) / ellipk(cross_ratio) - 1


@settings(max_examples=15)
@given(st.lists(st.floats(-0.4, 0.4), min_size=2, max_size=12))
def test_no_current_passes_a_crack_from_edge_to_edge(squares, x_m):
    points_m = np.column_stack([x_m, np.linspace(-0.5, 0.5, len(x_m))])
    # One whole link would pass about 1 S. The residue passes its share of under 1,000 links.
    assert 1 / squares[0].added_ohm(crack(*points_m)) < 1000 * RESIDUE


def test_no_current_passes_a_crack_that_runs_through_nodes(squares):
    nodes_m = squares[0].model.elements.nodes_m
    wanted_m = np.column_stack([np.zeros(21), np.linspace(-0.51, 0.51, 21)])
    on_nodes_m = nodes_m[np.linalg.norm(nodes_m[:, None] - wanted_m, axis=-1).argmin(axis=0)]
    assert 1 / squares[0].added_ohm(crack(*on_nodes_m)) < 1000 * RESIDUE  # As above.


def test_the_current_goes_round_a_crack(squares):
    square = squares[0]
    links_s = square.links_s(crack((0, -0.5), (0, 0.3)))
    potential_v = square.model.potentials_ohm(links_s)[:, 0]
    first, second = square.model.link_ends.T
    x_m, y_m = np.vstack([square.model.elements.nodes_m, (-0.5, 0), (0.5, 0)]).T
    rightwards = (x_m[first] < 0) * 1 - (x_m[second] < 0)
    flow_a = rightwards * links_s * (potential_v[first] - potential_v[second])
    is_behind = np.maximum(y_m[first], y_m[second]) < 0.3 - SPACING_M
    assert np.abs(flow_a[is_behind]).sum() < 1000 * RESIDUE  # As above, at about 1 V.
    assert flow_a[~is_behind].sum() == pytest.approx(1, abs=1000 * RESIDUE)


@pytest.mark.parametrize("length_m", [0.04, 0.1, 0.4])
def test_an_inner_crack_acts_at_its_true_length(squares, length_m):
    added_ohm = mean_added_ohm(squares, (0, -length_m / 2), (0, length_m / 2))
    # Cutting links with no correction is 0.7 spacings too long.
    assert slit_length_m(added_ohm) == pytest.approx(length_m, abs=0.25 * SPACING_M)


@pytest.mark.parametrize("length_m", [0.05, 0.5, 0.9])
def test_an_edge_crack_acts_at_its_true_length(squares, length_m):
    added_ohm = mean_added_ohm(squares, (0, -0.5), (0, length_m - 0.5), reach_m=(0.03, 0))
    # Cutting links with no correction is 0.35 spacings too long.
    assert notch_ohm(length_m - 0.2 * SPACING_M) < added_ohm < notch_ohm(length_m + 0.2 * SPACING_M)


@pytest.mark.parametrize("spacings", [0, 0.5, 2])
def test_a_crack_along_the_current_removes_its_width(squares, spacings):
    width_m = spacings * SPACING_M
    added_ohm = mean_added_ohm(squares, (-0.3, 0), (0.3, 0), width_m)
    # A slot's blunt ends add up to a tenth to its area, and the cut links a tenth of a spacing.
    assert added_ohm / 0.6 == pytest.approx(1.05 * width_m, abs=0.05 * width_m + 0.12 * SPACING_M)


def test_an_island_acts_as_a_void(squares):
    corners_m = np.array([(-0.2, -0.15), (0.2, -0.1), (0, 0.2)])
    sides = zip(corners_m, np.roll(corners_m, 1, axis=0), strict=True)
    crossing = tuple(Crack(np.array([1.02 * a - 0.02 * b, 1.02 * b - 0.02 * a])) for a, b in sides)
    as_void_ohm = squares[0].added_ohm(Damage(areas=(Area("void", corners_m),)))
    # The cracks overshoot each corner by 4% of the triangle's size, and the ohms go as its square.
    assert squares[0].added_ohm(Damage(cracks=crossing)) == pytest.approx(as_void_ohm, rel=0.12)


def test_repeated_points_change_nothing(squares):
    a, b, c = (0, -0.5), (0.1, -0.2), (0, 0.1)
    once_ohm = squares[0].added_ohm(crack(a, b, c))
    assert squares[0].added_ohm(crack(a, a, b, b, c, c)) == once_ohm > 0
    assert squares[0].added_ohm(crack(b, b)) == 0


@pytest.mark.parametrize("ratio", [0, 5, 1000])
def test_a_disc_matches_rayleighs_formula(squares, ratio):
    disc = shapely.Point(0, 0).buffer(0.12)
    area = Area("wet_patch" if ratio else "void", shapely.get_coordinates(disc), ratio)
    dipole = disc.area * (1 - ratio) / (1 + ratio)
    added_ohm = np.mean([square.added_ohm(Damage(areas=(area,))) for square in squares])
    # 2.5% of the dipole is a tenth of a spacing on the radius.
    assert added_ohm == pytest.approx(2 * dipole / (1 - dipole), rel=0.025)


def test_covered_shares_match_exact_clipping(squares):
    mesh = squares[0].model.elements.pieces
    outline_m = np.array([(-0.3, -0.3), (0.6, -0.2), (0, 0), (0.1, 0.3), (-0.3, 0.3)])
    triangles = shapely.polygons(mesh.nodes_m[mesh.triangles])
    exact = shapely.area(triangles & shapely.Polygon(outline_m)) / mesh.areas_m2
    for points_m in (outline_m, outline_m[::-1]):
        wrong = np.abs(AreaCover(mesh).shares(points_m) - exact) > 1e-9  # Rounding.
        # The distance to a straight side is linear, so only triangles at a corner can be wrong.
        gaps_m = np.linalg.norm(mesh.centroids_m[wrong, None] - outline_m, axis=-1).min(axis=1)
        assert (gaps_m < 5 * SPACING_M).all()
