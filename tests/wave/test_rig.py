import numpy as np
import pytest
from pydantic import ValidationError

from app.rigs.wave_limits import spacing_m

FORCES = [{"position_m": (0, y), "direction": (1, 0)} for y in (0.1, 0.3)]


def test_discs_send_in_turn_and_the_drive_is_masked(make_piezo_rig):
    rig = make_piezo_rig()
    assert rig.measurement_shape == rig.usable.shape == (8, 8, 256, 1)
    assert (rig.driven == np.eye(8)).all()
    assert np.flatnonzero(~rig.usable[0, 1]).tolist() == list(range(30))
    assert not rig.usable[3, 3].any()


@pytest.mark.parametrize(
    ("changes", "shape", "driven", "crosstalk"),
    [
        ({"sources": [{"position_m": (0.25, 0.06)}]}, (8, 256, 1), [[0, 1]], 30),
        ({"sources": FORCES}, (8, 256, 1), [], 0),
        ({"sources": FORCES, "record": {"shots": "each"}}, (2, 8, 256, 1), [], 0),
        ({"sources": FORCES, "record": {"crosstalk_s": 5e-5}}, (8, 256, 1), [], 50),
        (
            {"sources": [{"position_m": (0.25, 0.06)}], "receivers": {"components": ["x", "y"]}},
            (8, 256, 2),
            [],
            30,
        ),
    ],
)
def test_forces_and_discs_mix(make_piezo_rig, changes, shape, driven, crosstalk):
    rig = make_piezo_rig(**changes)
    assert rig.measurement_shape == rig.usable.shape == shape
    assert np.argwhere(rig.driven).tolist() == driven
    assert rig.crosstalk_samples == crosstalk


@pytest.mark.parametrize("frequency_hz", [100e3, 200e3, 300e3])
def test_the_lattice_follows_the_wavelength(make_piezo_rig, frequency_hz):
    rig = make_piezo_rig(
        waveform={"frequency_hz": frequency_hz}, record={"sample_rate_hz": 2e6, "samples": 512}
    )
    particles = rig.material.s_speed_m_s / frequency_hz / spacing_m(rig.specimen.region, rig.nodes)
    assert particles == pytest.approx(6, rel=1e-3)  # Nodes are whole.


def test_a_sampled_burst_has_the_tone_bursts_spectrum(make_piezo_rig):
    tone = make_piezo_rig()
    tables = tone.model_dump(exclude_unset=True)
    values = [*tone.burst, *[0.0] * 500]
    sampled = tone.model_validate(tables | {"waveform": {"kind": "sampled", "values": values}})
    assert vars(sampled.spectrum) == pytest.approx(vars(tone.spectrum), rel=0.01)  # The FFT's grid.
    assert sampled.crosstalk_samples == tone.crosstalk_samples


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"record": {"samples": 100}}, r"record.samples: .* cross the specimen .* at least 123"),
        ({"record": {"sample_rate_hz": 3e5}}, "record.sample_rate_hz: .* too low"),
        ({"record": {"samples": 10**9}}, "record.samples: a measurement would hold"),
        ({"record": {"samples": 100_000}}, "record.samples: .* can be simulated"),
        ({"record": {"crosstalk_s": 1.0}}, "record.crosstalk_s"),
        ({"record": {"shots": "one"}}, "record.shots"),
        ({"waveform": {"frequency_hz": 100.0}}, "record.samples: .* the burst alone"),
        ({"material": {"thickness_m": 0.02}}, "waveform.frequency_hz: plane stress fails"),
        ({"material": {"thickness_m": 3.0}}, "material.thickness_m: plane stress fails"),
        ({"simulation": {"nodes": 2000}}, "simulation.nodes: .* too few"),
        ({"simulation": {"nodes": 10**7}}, "simulation.nodes: at most"),
        (
            {"waveform": {"frequency_hz": 6e5}, "material": {"thickness_m": 0.001}}
            | {"record": {"sample_rate_hz": 1e7, "samples": 3000}},
            "waveform.frequency_hz: a wavelength of .* needs",
        ),
        (
            {"damage": {"cracks": {"length_m": 0.004}}, "map": {"cell_m": 0.002}},
            "damage: even the largest, .* is lost among particles",
        ),
        ({"discs": None}, "discs.diameter_m: is missing"),
        ({"discs": {"diameter_m": 0.13}}, "overhangs the edge"),
        ({"discs": {"diameter_m": 10.0}}, "receivers 0 and 1 overlap"),
        ({"receivers": {"components": ["x"]}}, "sources\n.* is missing"),
        ({"receivers": {"components": ["x"]}, "sources": FORCES}, "discs: none is used"),
        ({"receivers": {"positions_m": [(0.1, 0.1), (0.2, 0.2)]}}, "at least 4"),
        ({"edges": {"absorbing_m": [[(0, 0), (0.5, 0.5)]]}}, r"edges.absorbing_m\[0\]"),
    ],
)
def test_a_rig_that_cannot_work_is_refused_with_the_reason(make_piezo_rig, changes, message):
    with pytest.raises(ValidationError, match=message):
        make_piezo_rig(**changes)


def test_a_silent_waveform_is_refused(make_rig):
    with pytest.raises(ValidationError, match=r"waveform\.values: all are 0"):
        make_rig(waveform={"kind": "sampled", "values": [0.0] * 10})


def test_a_burst_needs_the_thickness(plate_rig):
    tables = plate_rig.model_dump(exclude_unset=True)
    with pytest.raises(ValidationError, match=r"material\.thickness_m: is missing"):
        plate_rig.model_validate(tables | {"waveform": {"kind": "tone_burst", "frequency_hz": 1e5}})
