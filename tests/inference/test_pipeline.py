import numpy as np
import pytest

from app.inference.pipeline import judge
from app.inference.screening import Screened


@pytest.mark.parametrize("name", ["ert-tank"])
def test_a_wet_patch_excuses_only_a_change_of_its_own_size(model):
    maps = np.zeros((2, *model.rig.grid.shape), "f")
    maps[1, 30:32, 30:32] = 0.9
    slight, vast = (judge(model, Screened(change=c), maps, 0.0).findings for c in (1, 1e6))
    assert (slight.verdict, [region.kind for region in slight.regions]) == ("intact", ["wet_patch"])
    assert vast.verdict == "cannot_assess"
