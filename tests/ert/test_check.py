from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

from app.inference.ert.wiring import Wiring
from app.rigs import ErtRig, find_rig, load_rig
from training.check.ert import check_ert
from training.errors import TrainingError
from training.ert.specimen import draw_specimen

GRID = Path(__file__).parents[2] / "examples/resistor-grid/rig.toml"
ASTRAY = {"position_error_m": 0.01}
PADS = {"around_edge": 12, "positions_m": [(0.3, 0.1), (-0.4, 0.3), (0, -0.5), (0.1, 0.6)]}
RIGS = {
    "adjacent": ("disc", {"readings": {"order": "rotating"}, "electrodes": ASTRAY}),
    "opposite": ("disc", {"readings": {"injections": "opposite"}, "electrodes": ASTRAY}),
    "magnitudes": (
        "disc",
        {"readings": {"injections": "skip-2", "include_driven": True, "magnitudes_only": True}},
    ),
    "pads": ("disc", {"readings": {"pairs": "skip-2"}, "electrodes": PADS}),
    "shear": ("ert-shear", {"simulation": {"nodes": 1000}}),
}


class Bench:
    """A specimen on a mesh of its own, and an instrument with the rig's noise."""

    def __init__(self, rig, seed=0):
        self.rig, self.rng = rig, np.random.default_rng(seed)
        self.specimen = draw_specimen(rig, self.rng)
        self.transfer_ohm = self.specimen.model.transfer_ohm(self.specimen.links_s)

    def read(self, moves=None, transfer_ohm=None, noise=1e-3):
        """`moves` gives the electrode that a lead goes to, where it isn't its own."""
        numbers = range(1, len(self.rig.sensors_m) + 1)
        reached = np.array([(moves or {}).get(number, number) for number in numbers]) - 1
        ohm = self.transfer_ohm if transfer_ohm is None else transfer_ohm
        clean_v = self.rig.readings.voltages_v(ohm[np.ix_(reached, reached)])
        noise_v = self.rng.normal(0, noise * np.sqrt(np.mean(clean_v**2)), len(clean_v))
        return self.rig.readings.as_read(clean_v + noise_v)

    def faults(self, voltages_v):
        report = check_ert(self.rig, np.atleast_2d(voltages_v))
        assert report.fits
        return {(fault.kind, fault.sensors) for fault in report.faults}


@pytest.fixture(scope="module", params=RIGS)
def bench(request, make_rig):
    name, changes = RIGS[request.param]
    return Bench(make_rig(name, **changes))


def test_sound_wiring_has_no_fault_and_gives_the_conductance(bench):
    report = check_ert(bench.rig, bench.read()[None] / 3)
    assert (report.fits, report.faults) == (True, [])
    # Two coarse meshes and stray electrodes differ by a few hundredths.
    assert report.fitted[0].value == pytest.approx(3 * bench.specimen.sheet_s.mean(), rel=0.03)
    assert report.misfit_fitted < 0.08 < report.misfit_as_stated


@pytest.mark.parametrize(
    ("moves", "named"),
    [
        ({5: 6, 6: 5}, {("swapped", (5, 6))}),
        ({2: 11, 11: 2, 7: 8, 8: 7}, {("swapped", (2, 11)), ("swapped", (7, 8))}),
        ({n: 11 - n for n in range(3, 9)}, {("reversed", (3, 4, 5, 6, 7, 8))}),
    ],
)
def test_misplaced_leads_are_named(bench, moves, named):
    assert bench.faults(bench.read(moves)) == named


@pytest.mark.parametrize("reads", ["nothing", "zero", "junk"])
def test_a_dead_lead_is_named_beside_a_swap(bench, reads):
    voltages_v = bench.read({3: 4, 4: 3})
    junk_v = bench.rig.readings.as_read(bench.rng.normal(0, voltages_v.std(), len(voltages_v)))
    dead_v = {"nothing": np.nan, "zero": 0, "junk": junk_v}[reads]
    voltages_v = np.where(Wiring(bench.rig).touches[9], dead_v, voltages_v)
    assert bench.faults(voltages_v) == {("swapped", (3, 4)), ("dead", (10,))}


def test_a_dead_lead_of_eight_is_named_though_it_spoils_half_the_readings(make_rig):
    bench = Bench(make_rig("disc", electrodes={"around_edge": 8}))
    voltages_v = bench.read()
    silence_v = bench.rng.normal(0, 1e-3 * voltages_v.std(), len(voltages_v))
    voltages_v = np.where(Wiring(bench.rig).touches[1], silence_v, voltages_v)
    assert bench.faults(voltages_v) == {("dead", (2,))}


def test_a_pairs_constant_offset_is_no_fault(make_rig):
    bench = Bench(make_rig("disc", readings={"injections": "opposite"}))
    is_offset = bench.rig.readings.electrode_indices[:, 2] == 3
    report = check_ert(bench.rig, bench.read()[None] + 0.3 * is_offset)
    assert (report.fits, report.faults) == (True, [])
    assert "The pairs [4, 5] have constant offsets, of up to 0.3 V" in " ".join(report.notes)


def test_a_contact_that_barely_touches_is_named(make_rig):
    bench = Bench(make_rig("disc", readings={"include_driven": True}))
    poor_ohm = bench.transfer_ohm + np.diag(50.0 * (np.arange(16) == 6))
    assert bench.faults(bench.read(transfer_ohm=poor_ohm, noise=1e-4)) == {("other", (7,))}


def test_reversed_signs_are_named(make_rig):
    bench = Bench(make_rig("disc", readings={"injections": "opposite"}))
    a, _, m, _ = bench.rig.readings.electrode_indices.T + 1
    assert bench.faults(np.where(m == 4, -1, 1) * bench.read()) == {("reversed", (4, 5))}
    assert bench.faults(np.where(a == 2, -1, 1) * bench.read()) == {("reversed", (2, 10))}
    report = check_ert(bench.rig, -bench.read()[None])
    assert [fault.kind for fault in report.faults] == ["reversed"]
    assert report.rig_keys["readings.reverse_pairs"] is True


def test_mistakes_in_the_whole_file_are_named(make_rig):
    bench = Bench(make_rig("disc", readings={"injections": "opposite"}, electrodes=PADS))
    rotating = {"injections": "opposite", "order": "rotating"}
    for voltages_v, words in [
        (np.abs(bench.read()), "magnitudes only"),
        (Bench(make_rig("disc", readings=rotating, electrodes=PADS)).read(), '"rotating" order'),
        (bench.read({n: 17 - n for n in range(1, 17)}), "the other way round"),
        (bench.read({n: n % 16 + 1 for n in range(1, 17)}), "counted from another one"),
    ]:
        (fault,) = check_ert(bench.rig, voltages_v[None]).faults
        assert words in fault.text


def test_notes_tell_of_units_and_of_what_symmetry_hides(make_rig):
    disc, padded = Bench(make_rig("disc")), Bench(make_rig("disc", electrodes=PADS))
    notes = " ".join(check_ert(disc.rig, 1e3 * disc.read()[None]).notes)
    assert "millivolts" in notes
    assert "symmetric" in notes
    assert "symmetric" not in " ".join(check_ert(padded.rig, padded.read()[None]).notes)


def test_contacts_and_an_uneven_sheet_give_keys_that_the_rig_takes(make_rig):
    readings = {"include_driven": True}
    material = {"sheet_conductance_s": (0.6, 1.4), "correlation_length_m": 0.6}
    contacts = {"contact_resistance_sheets": (0.5, 5)}
    bench = Bench(make_rig("disc", readings=readings, material=material, electrodes=contacts))
    rig = make_rig("disc", readings=readings)
    report, tables = check_ert(rig, bench.read()[None]), rig.model_dump(exclude_unset=True)
    for dotted, value in report.rig_keys.items():
        table, key = dotted.split(".")
        tables[table][key] = value
    advised = ErtRig.model_validate(tables)
    figures = {figure.name: figure.value for figure in report.fitted}
    assert report.faults == []
    assert advised.material.correlation_length_m
    # The sheet's own ohm or so beside an electrode is in series, and is known to a tenth.
    median_ohm = np.median(1 / bench.specimen.contact_s)
    assert figures["median contact resistance"] == pytest.approx(median_ohm, abs=0.1)
    lowest, highest = advised.material.sheet_conductance_s
    assert np.mean((lowest < bench.specimen.sheet_s) & (bench.specimen.sheet_s < highest)) > 0.9


def test_repeats_give_noise_and_drift(make_rig):
    contacts = {"contact_resistance_sheets": (0.3, 1)}
    bench = Bench(make_rig("disc", readings={"include_driven": True}, electrodes=contacts))
    specimen, repeats_v = bench.specimen, []
    for warming in np.linspace(1, 1.02, 20):
        contact_s = specimen.contact_s * np.exp(bench.rng.normal(0, 0.03, 16))
        links_s = specimen.model.links_s(specimen.sheet_s * warming, contact_s)
        repeats_v.append(bench.read(transfer_ohm=specimen.model.transfer_ohm(links_s), noise=2e-4))
    report = check_ert(bench.rig, np.array(repeats_v))
    assert report.faults == []
    # Three standard errors of deviations from 4,500 and 300 draws. A difference holds two draws.
    keys = report.rig_keys
    assert keys["noise.share_of_rms_baseline"] == pytest.approx(2e-4 * np.sqrt(2), rel=0.04)
    assert keys["electrodes.contact_drift"] == pytest.approx(0.03 * np.sqrt(2), rel=0.13)
    assert report.drift[0].value == pytest.approx(0.02, rel=0.05)


def test_repeats_show_a_loose_lead_and_one_that_drops_out(make_rig):
    bench = Bench(make_rig("disc"))
    touches, repeats_v = Wiring(bench.rig).touches, np.array([bench.read() for _ in range(6)])
    assert "copies" in check_ert(bench.rig, repeats_v[[0, 0]]).notes[-1]
    repeats_v += touches[2] * bench.rng.normal(0, 0.02 * repeats_v.std(), repeats_v.shape)
    repeats_v[4, touches[8]] = np.nan
    assert bench.faults(repeats_v) == {("other", (3,)), ("dead", (9,))}


def test_what_is_no_sheets_voltages_fits_nothing_and_blames_no_lead(bench):
    voltages_v = bench.read()
    noise_v = bench.rig.readings.as_read(bench.rng.normal(size=len(voltages_v)))
    for wrong_v in (noise_v, bench.rng.permutation(voltages_v)):
        report = check_ert(bench.rig, wrong_v[None])
        assert (report.fits, report.faults, report.rig_keys) == (False, [], {})
    for nothing in (0.0, np.nan, 1.0):
        with pytest.raises(TrainingError, match="missing or alike"):
            check_ert(bench.rig, np.full((1, len(voltages_v)), nothing))


def test_the_real_empty_tank_has_no_fault_until_one_is_made(test_data):
    rig = load_rig(find_rig("ert-tank"))
    voltages_v = loadmat(test_data / "ktc2023/ref.mat")["Uelref"].reshape(1, 76, 31)
    report = check_ert(rig, voltages_v.reshape(1, -1))
    assert (report.fits, report.faults) == (True, [])
    # Electrode 31 reads about 0.08 V low throughout, which is no fault, whatever else is lost.
    assert "[30, 31], [31, 32]" in " ".join(report.notes)
    lossy_v = np.where(Wiring(rig).touches[:6].any(axis=0), np.nan, voltages_v.ravel())
    assert [f.sensors for f in check_ert(rig, lossy_v[None]).faults] == [(n,) for n in range(1, 7)]
    # Electrodes 10 and 12 never drive, so their potentials can be exchanged afterwards.
    potentials_v = np.insert(-np.cumsum(voltages_v, axis=-1), 0, 0, axis=-1)
    potentials_v[..., [9, 11]] = potentials_v[..., [11, 9]]
    (fault,) = check_ert(rig, -np.diff(potentials_v).reshape(1, -1)).faults
    assert (fault.kind, fault.sensors) == ("swapped", (10, 12))


def test_the_real_resistor_grid_shows_its_swap_and_its_open_link(test_data):
    rig, found = load_rig(GRID), {}
    for name in "AB":
        table = np.loadtxt(
            test_data / f"resistor-grid/{name}_opp-adj.csv", delimiter=",", skiprows=1
        )
        assert np.array_equal(table[:, :4], rig.readings.electrode_indices)
        found[name] = check_ert(rig, table[None, :, 4])
    assert (found["A"].fits, found["A"].faults) == (True, [])
    assert [set(fault.sensors) for fault in found["B"].faults] == [{15, 16}, {22, 23}]
