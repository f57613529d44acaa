import numpy as np
import pytest

from app.inference.bundle import Tracing
from app.inference.flaws import find_flaws
from app.rigs import ErtRig, find_rig, load_rig

TABLES = load_rig(find_rig("ert-tank")).model_dump(exclude_unset=True)
RIG = ErtRig.model_validate(
    TABLES | {"damage": TABLES["damage"] | {"cracks": {"length_m": (0.01, 0.08)}}}
)
X, Y = np.meshgrid(RIG.grid.x_m, RIG.grid.y_m)
CRACK = RIG.grid.cells_on([np.array([(-0.07, -0.05), (-0.01, -0.02)])])
VOID, WET, NONE = np.hypot(X - 0.05, Y) < 0.02, np.hypot(X, Y - 0.06) < 0.02, np.zeros_like(CRACK)


def flaws_of(first, second, is_cracked):
    return find_flaws(np.stack([first, second]).astype("f"), RIG, Tracing(), is_cracked=is_cracked)


def test_one_layer_gives_a_crack_and_a_void_apart():
    flaws = flaws_of(CRACK | VOID, WET, is_cracked=True)
    (crack,) = flaws.cracks
    assert crack.length_m == pytest.approx(np.hypot(0.06, 0.03), abs=0.0036)  # One cell.
    assert sorted(region.kind for region in flaws.regions) == ["void", "wet_patch"]


@pytest.mark.parametrize("is_cracked", [True, False])
def test_a_void_alone_is_cracked_and_brings_no_crack(is_cracked):
    flaws = flaws_of(VOID, NONE, is_cracked)
    assert (flaws.is_cracked, flaws.cracks) == (True, [])


def test_a_wet_patch_is_not_cracked_but_hides_no_faint_crack():
    assert not flaws_of(NONE, WET, is_cracked=False).is_cracked
    assert flaws_of(0.01 * CRACK, WET, is_cracked=True).cracks
