import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.damage import draw_damage
from training.ert.damaged_sheet import DamagedSheet
from training.ert.reduction import Reduction
from training.ert.specimen import draw_specimen


def assert_same_transfer(fast_ohm, plain_ohm):
    # Rounding, in a plain factorisation whose conductances span up to nine decades.
    assert np.abs(fast_ohm - plain_ohm).max() < 1e-8 * plain_ohm.max()


@pytest.mark.parametrize("kind", ["linear", "quadratic"])
@pytest.mark.parametrize("name", ["bracket", "ert-shear", "ert-flexural", "ert-tank"])
def test_matches_the_plain_solver_on_one_damage_after_another(make_rig, name, kind):
    rig = make_rig(name, simulation={"nodes": 1000, "elements": kind})
    rng = np.random.default_rng(0)
    specimen = draw_specimen(rig, rng)
    model, sheet = specimen.model, DamagedSheet(specimen.model.elements, rig.specimen.region)
    reduction = Reduction(model, specimen.links_s)
    for _ in range(4):
        damaged = sheet.links(draw_damage(rig, rng))
        links_s = model.links_s(specimen.sheet_s, specimen.contact_s, damaged)
        assert_same_transfer(reduction.transfer_ohm(links_s), model.transfer_ohm(links_s))
    assert_same_transfer(
        reduction.transfer_ohm(specimen.links_s), model.transfer_ohm(specimen.links_s)
    )


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(100, 700), st.integers(1, 300))
def test_matches_the_plain_solver_whichever_links_change(make_rig, seed, nodes, changes):
    rng = np.random.default_rng(seed)
    specimen = draw_specimen(make_rig("bracket", simulation={"nodes": nodes}), rng)
    links_s = specimen.links_s
    links_s[rng.integers(len(links_s), size=changes)] += rng.uniform(0, 100, changes)
    fast_ohm = Reduction(specimen.model, specimen.links_s).transfer_ohm(links_s)
    assert_same_transfer(fast_ohm, specimen.model.transfer_ohm(links_s))
