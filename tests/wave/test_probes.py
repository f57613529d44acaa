import numpy as np

from training.damage import Area, Damage
from training.wave.plate import build_plate


def test_receivers_follow_a_short_wave_between_the_particles(plate_rig):
    plate = build_plate(plate_rig, np.random.default_rng(0), jitter=0.2)
    wavenumber = 2 * np.pi / (6 * plate.lattice.spacing_m) * np.array([0.6, 0.8])
    wave = np.exp(1j * plate.lattice.nodes_m @ wavenumber)
    heard = plate.shot(Damage(), 0).receivers.matrix(len(wave)) @ wave
    # Linear interpolation is out by up to 14% at this wavelength.
    assert np.abs(heard - np.exp(1j * plate_rig.sensors_m @ wavenumber)).max() < 0.04


def test_a_receiver_in_a_void_follows_the_rim(make_rig):
    plate = build_plate(make_rig(), np.random.default_rng(0))
    void = Area("void", np.array([(0.035, 0.035), (0.065, 0.035), (0.065, 0.065), (0.035, 0.065)]))
    shot = plate.shot(Damage(areas=(void,)), 0)
    on_living = shot.receivers.matrix(len(shot.cut.alive)) @ shot.cut.alive
    assert np.abs(on_living - 1).max() < 1e-9  # Rounding.


def test_a_receiver_hears_nothing_from_across_a_slot(make_rig):
    slot_m = [(0.0505, 0.1), (0.0505, 0.02), (0.05, 0.02), (0.05, 0.1)]
    rig = make_rig(
        specimen={"polygon_m": [(0, 0), (0.1, 0), (0.1, 0.1), *slot_m, (0, 0.1)]},
        receivers={"positions_m": [(0.0499, 0.06)]},
    )
    plate = build_plate(rig, np.random.default_rng(0))
    stencil = plate.shot(Damage(), 0).receivers
    assert plate.lattice.nodes_m[stencil.nodes[stencil.weights != 0], 0].max() < 0.0502
