import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from training.mesh import SIDES, clear_of_edge, sample_outline, triangulate

DISC = shapely.Point(5, -3).buffer(1, quad_segs=64)
REGIONS = {
    "slanted": shapely.Polygon([(0, 0), (1, 0.3), (0.8, 1.1), (-0.1, 0.7)]),
    "clockwise L": shapely.Polygon([(0, 0), (0, 1), (0.4, 1), (0.4, 0.4), (1, 0.4), (1, 0)]),
    "narrow slot": shapely.box(0, 0, 1, 1) - shapely.Polygon([(0.5, 0.23), (0.5, 2), (0.52, 1.4)]),
    "square hole": shapely.box(0, 0, 1, 1) - shapely.box(0.2, 0.01, 0.63, 0.5),
}


def mesh_of(region, spacing_m, seed=0):
    points_m = np.random.default_rng(seed).uniform(*np.reshape(region.bounds, (2, 2)), (300, 2))
    inner_m = clear_of_edge(region, points_m, spacing_m / 2)
    return triangulate(region, np.vstack([sample_outline(region, spacing_m), inner_m]))


def boundary_length_m(mesh):
    triangle, side = mesh.boundary_sides.T
    ends_m = mesh.nodes_m[mesh.triangles[triangle[:, None], SIDES[side]]]
    return np.linalg.norm(ends_m[:, 0] - ends_m[:, 1], axis=1).sum()


def assert_tiles(mesh, region):
    assert mesh.areas_m2.min() > 1e-9  # Far above the 1e-17 of three nodes in a line.
    assert len(np.unique(mesh.triangles)) == len(mesh.nodes_m)
    # Straight edges are followed exactly, so only rounding is left.
    assert mesh.areas_m2.sum() == pytest.approx(region.area, rel=1e-10)
    assert boundary_length_m(mesh) == pytest.approx(region.length, rel=1e-10)


@pytest.mark.parametrize("name", REGIONS)
def test_triangles_tile_the_region(name):
    assert_tiles(mesh_of(REGIONS[name], 0.07), REGIONS[name])


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.floats(0.05, 0.5))
def test_triangles_tile_any_star(seed, spacing_m):
    angle = np.arange(10) * np.pi / 5
    radius = np.random.default_rng(seed).uniform([0.1, 0.7] * 5, [0.4, 1] * 5)
    star = shapely.Polygon(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]))
    assert_tiles(mesh_of(star, spacing_m, seed), star)


def test_a_missed_edge_is_split_and_the_nodes_keep_their_numbers():
    region = shapely.box(0, 0, 1, 1) - shapely.box(0.1, 0.49, 0.9, 0.51)
    nodes_m = np.vstack([sample_outline(region, 10), [(0.5, 0.48), (0.5, 0.52)]])
    mesh = triangulate(region, nodes_m)
    assert len(mesh.nodes_m) > len(nodes_m)
    assert np.array_equal(mesh.nodes_m[: len(nodes_m)], nodes_m)
    assert_tiles(mesh, region)


def test_a_disc_is_sampled_by_the_spacing_and_a_pinhole_stays_round():
    pinhole = shapely.Point(5.2, -3).buffer(0.01, quad_segs=64)
    assert len(sample_outline(DISC, 0.1)) == round(2 * np.pi / 0.1)
    # Chords of 0.1 radii lose 0.1² / 6 of a disc, and chords of 20° lose 0.5% of its rim.
    assert mesh_of(DISC - pinhole, 0.1).areas_m2.sum() == pytest.approx(np.pi, rel=2e-3)
    rim_m = boundary_length_m(mesh_of(DISC - pinhole, 0.1)) - boundary_length_m(mesh_of(DISC, 0.1))
    assert rim_m == pytest.approx(pinhole.length, rel=0.01)


def test_required_points_become_nodes_once():
    required_m = np.array([(0.123, 0), (0.123, 0), (1, 1), (0.2, 0.333)])
    outline_m = sample_outline(REGIONS["square hole"], 0.1, required_m)
    gaps_m = np.linalg.norm(outline_m[:, None] - required_m, axis=-1)
    assert ((gaps_m < 1e-12).sum(axis=0) == 1).all()  # Rounding only.


def test_an_unsampled_hole_is_refused():
    with pytest.raises(ValueError, match="each hole"):
        triangulate(REGIONS["square hole"], sample_outline(shapely.box(0, 0, 1, 1), 0.1))
