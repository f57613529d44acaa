import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.damage import Crack, Damage
from training.ert.damaged_sheet import DamagedSheet
from training.ert.jacobian import contact_jacobian
from training.ert.reduction import Reduction
from training.ert.specimen import draw_specimen, nominal_specimen

PADS = np.linspace(0.3, 0.75, 8) * np.exp(0.8j * np.arange(8))


def padded_disc(make_rig, width_m, kind="linear", pads=PADS, around_edge=None, **electrodes):
    positions_m = [(pad.real, pad.imag) for pad in pads]
    return make_rig(
        "disc",
        electrodes={"around_edge": around_edge, "positions_m": positions_m, "width_m": width_m}
        | electrodes,
        readings={"include_driven": True},
        simulation={"nodes": 2000 if kind == "linear" else 500, "elements": kind},
    )


@pytest.mark.parametrize(("kind", "tolerance"), [("linear", 0.025), ("quadratic", 0.01)])
@pytest.mark.parametrize("width_m", [0.001, 0.04])
@pytest.mark.parametrize(("contact_sheets", "radius_share"), [(1e-5, 1), (10, np.exp(-0.25))])
def test_pads_in_a_disc_follow_its_greens_function(
    make_rig, kind, tolerance, width_m, contact_sheets, radius_share
):
    """A good contact is a conducting disc. A poor one spreads its current evenly."""
    rig = padded_disc(make_rig, width_m, kind, contact_resistance_sheets=contact_sheets)
    specimen = nominal_specimen(rig)
    apart_m = np.abs(PADS[:, None] - PADS) + np.eye(8) * radius_share * width_m / 2
    exact_ohm = -np.log(apart_m * np.abs(1 - PADS[:, None] * PADS.conj())) / (2 * np.pi)
    ours_ohm = specimen.model.transfer_ohm(specimen.links_s) - contact_sheets * np.eye(8)
    ours_v, exact_v = rig.readings.voltages_v(ours_ohm), rig.readings.voltages_v(exact_ohm)
    # Rings of 16 nodes leave linear elements 2.2% too stiff. The rim is 1% short in radius.
    for part in (driven := rig.readings.contact_signs.any(axis=0), ~driven):
        assert np.linalg.norm((ours_v - exact_v)[part]) < tolerance * np.linalg.norm(exact_v[part])


@settings(max_examples=20)
@given(st.integers(0, 1000), st.floats(-3.5, -0.7), st.sampled_from([None, 8]))
def test_pads_of_any_size_mesh_near_the_edge_and_each_other(make_rig, seed, exponent, around_edge):
    rng, width_m = np.random.default_rng(seed), 10**exponent
    # One is all but on the edge, which clips it, and two all but touch.
    pads = np.append(0.6 * np.exp(1j * np.arange(5)), [0.99 * np.exp(0.4j), 0, 1.02 * width_m])
    rig = padded_disc(make_rig, width_m, "linear", pads, around_edge, position_error_m=0.01)
    specimen = draw_specimen(rig, rng)
    mesh, (element, electrode) = specimen.model.elements.mesh, specimen.model.padded.T
    assert mesh.areas_m2.min() > 0
    assert len(np.unique(element)) == len(element)
    areas_m2 = np.bincount(electrode, mesh.areas_m2[element])[-8:]
    # A 16-gon has 97.4% of its circle's area.
    assert areas_m2[[0, 1, 2, 3, 4, 6, 7]] == pytest.approx(np.pi * width_m**2 / 4, rel=0.03)
    transfer_ohm = Reduction(specimen.model, specimen.links_s).intact_ohm
    # The two solvers differ by rounding alone.
    assert transfer_ohm == pytest.approx(specimen.model.transfer_ohm(specimen.links_s), abs=1e-8)


def test_a_crack_round_a_pad_cuts_it_off(make_rig):
    rig = padded_disc(make_rig, 0.02)
    specimen = nominal_specimen(rig)
    loop = PADS[0] + 0.06 * np.exp(1j * np.linspace(0, 8, 30))
    damage = Damage((Crack(np.column_stack([loop.real, loop.imag])),))
    links = DamagedSheet(specimen.model.elements, rig.specimen.region).links(damage)
    links_s = specimen.model.links_s(specimen.sheet_s, specimen.contact_s, links)
    assert specimen.model.transfer_ohm(links_s)[0, 0] > 1e4


def test_a_poor_pads_contact_is_in_series(make_rig):
    rig = padded_disc(make_rig, 0.04, around_edge=8, contact_resistance_sheets=10)
    ours_v = contact_jacobian(nominal_specimen(rig), rig.readings)
    # What the contact does to the current's spread is of second order at 10 sheet resistances.
    assert ours_v == pytest.approx(10 * rig.readings.contact_signs.T, abs=1e-3)
