import numpy as np
import pytest
import shapely

from app.rigs import find_rig, load_rig
from training.damage import draw_damage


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
