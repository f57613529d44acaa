import numpy as np
import pytest

from app.rigs import find_rig, load_rig
from training.rewiring import another_rig, with_leads_swapped
from training.scoring.beyond import beyond_the_range

NAMES = ["wave-plate", "ert-flexural", "ert-shear", "ert-tank"]


@pytest.mark.parametrize("name", NAMES)
def test_another_rig_measures_in_the_same_shape(name):
    rig = load_rig(find_rig(name))
    other = another_rig(rig)
    assert other.measurement_shape == rig.measurement_shape
    assert (other.specimen.region, other.material) != (rig.specimen.region, rig.material)


def test_swapped_leads_move_two_electrodes():
    rig = load_rig(find_rig("ert-shear"))
    swapped = with_leads_swapped(rig, np.random.default_rng(0))
    moved = np.flatnonzero((swapped.sensors_m != rig.sensors_m).any(axis=1))
    assert len(moved) == 2
    assert np.array_equal(swapped.sensors_m[moved], rig.sensors_m[moved[::-1]])


@pytest.mark.parametrize("name", NAMES)
def test_damage_beyond_the_range_is_cracks_or_voids_on_the_specimen(name):
    rig, rng = load_rig(find_rig(name)), np.random.default_rng(0)
    for draw in beyond_the_range(rig).values():
        cracked, wet = draw(rig, rng).cells(rig.grid)
        assert cracked.any()
        assert not wet.any()
        assert not (cracked & ~rig.grid.inside).any()
