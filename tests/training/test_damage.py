from pathlib import Path

import numpy as np
import pytest
import shapely

from app.rigs import ErtRig, find_rig, load_rig
from training.damage import anywhere, draw_crack, draw_damage, draw_one, draw_training_damage


def drawn(name, count=400):
    rig, rng = load_rig(find_rig(name)), np.random.default_rng(0)
    return rig, [draw_damage(rig, rng) for _ in range(count)]


@pytest.mark.parametrize("name", ["wave-plate", "ert-flexural", "ert-shear"])
def test_cracks_keep_to_the_rigs_range_and_the_specimen(name):
    rig, damages = drawn(name)
    spec, (low, high) = rig.damage.cracks, np.array(rig.damage.cracks.start_box_m)
    assert {len(damage.cracks) for damage in damages} == set(range(spec.count[1] + 1))
    for crack in (crack for damage in damages for crack in damage.cracks):
        line = shapely.LineString(crack.points_m)
        assert np.all((low <= crack.points_m[0]) & (crack.points_m[0] <= high))
        assert 0 < line.length <= spec.length_m[1] + 1e-12
        assert rig.specimen.region.buffer(1e-12).covers(line)
    # Three standard deviations of a share of 0.05 in 400.
    assert np.mean([d.is_intact for d in damages]) == pytest.approx(
        rig.damage.intact_share, abs=0.033
    )


def test_areas_lie_apart_inside_the_specimen():
    rig, damages = drawn("ert-tank", 100)
    assert {area.kind for damage in damages for area in damage.areas} == {"void", "wet_patch"}
    for damage in damages:
        polygons = [shapely.Polygon(area.outline_m) for area in damage.areas]
        assert all(p.is_valid and rig.specimen.region.contains(p) for p in polygons)
        assert shapely.union_all(polygons).area == pytest.approx(sum(p.area for p in polygons))


def skin(areas=None, **cracks):
    """The L-shaped example, whose hole is 0.01 m in radius about (0.08, 0.08)."""
    path = Path(__file__).parents[2] / "examples/l-skin/rig.toml"
    tables = load_rig(path).model_dump(exclude_unset=True)
    damage = {"cracks": {"length_m": (0.01, 0.05)} | cracks, "areas": areas}
    return ErtRig.model_validate(tables | {"damage": damage})


def ends(rig, count=300):
    """The roots and the tips of cracks, as complex numbers."""
    rng = np.random.default_rng(0)
    cracks = [draw_crack(rig.damage.cracks, rig.specimen.region, rng) for _ in range(count)]
    return np.array([crack.points_m[[0, -1]] @ (1, 1j) for crack in cracks]).T


@pytest.mark.parametrize("tilt_deg", [0, 30, 80])
def test_cracks_leave_a_hole_in_every_direction(tilt_deg):
    roots, tips = ends(skin(start="hole", tilt_deg=tilt_deg)) - (0.08 + 0.08j)
    # The hole is a polygon within 1e-4 radii of its circle, whose sides turn by 1.4°.
    assert np.abs(roots) == pytest.approx(0.01, rel=1e-4)
    tilts_deg = np.abs(np.angle((tips - roots) / roots, deg=True))
    assert 0.9 * tilt_deg <= tilts_deg.max() < tilt_deg + 0.71
    assert np.histogram(np.angle(roots), 8, (-np.pi, np.pi))[0].min() > 20
    assert np.abs(tips - roots).min() >= 0.01


def test_cracks_leave_only_the_edges_that_their_box_and_heading_allow():
    box_m = [(0.1, 0), (0.3, 0.3)]
    roots, tips = ends(skin(start="edge", start_box_m=box_m, heading_deg=(-95, -85)))
    assert set(roots.imag.round(6)) == {0.15, 0.3}
    assert roots.real.min() > 0.1 - 1e-6
    assert np.angle(tips - roots, deg=True) == pytest.approx(-90, abs=5)


def test_each_start_of_a_list_is_as_likely():
    rig = skin(start=["edge", "hole"])
    at_hole = np.abs(ends(rig)[0] - (0.08 + 0.08j)) < 0.011
    # Three standard deviations of a half in 300.
    assert at_hole.mean() == pytest.approx(0.5, abs=0.087)
    assert anywhere(rig.damage.cracks).start == ("anywhere",)


def test_a_rig_may_look_for_cracks_and_areas_together():
    rig = skin({"diameter_m": (0.02, 0.04), "kinds": ["void", "wet_patch"]})
    rng = np.random.default_rng(0)
    damages = [draw_training_damage(rig, rng) for _ in range(100)]
    assert len({(bool(damage.cracks), bool(damage.areas)) for damage in damages}) == 4
    for kind, layers in (("crack", [1, 0]), ("void", [1, 0]), ("wet_patch", [0, 1])):
        damage = draw_one(rig, 0.03, rng, kind)
        assert bool(damage.cracks) == (kind == "crack")
        assert damage.cells(rig.grid).any(axis=(1, 2)).tolist() == layers
