import numpy as np

from training.damage import Area, Damage
from training.wave.plate import build_plate


def test_receivers_follow_a_short_wave_between_the_particles(plate_rig):
    plate = build_plate(plate_rig, np.random.default_rng(0), jitter=0.2)
    wavenumber = 2 * np.pi / (6 * plate.lattice.spacing_m) * np.array([0.6, 0.8])
    wave = np.exp(1j * plate.lattice.nodes_m @ wavenumber)
    heard = plate.setup(Damage()).receivers.matrix(len(wave))[::2, ::2] @ wave
    # Linear interpolation is out by up to 14% at this wavelength.
    assert np.abs(heard - np.exp(1j * plate_rig.sensors_m @ wavenumber)).max() < 0.04


def test_a_receiver_in_a_void_follows_the_rim(make_rig):
    plate = build_plate(make_rig(), np.random.default_rng(0))
    void = Area("void", np.array([(0.035, 0.035), (0.065, 0.035), (0.065, 0.065), (0.035, 0.065)]))
    setup = plate.setup(Damage(areas=(void,)))
    on_living = setup.receivers.matrix(len(setup.cut.alive)) @ setup.cut.alive.repeat(2)
    assert np.abs(on_living - 1).max() < 1e-9  # Rounding.


def test_a_receiver_hears_nothing_from_across_a_slot(make_rig):
    slot_m = [(0.0505, 0.1), (0.0505, 0.02), (0.05, 0.02), (0.05, 0.1)]
    rig = make_rig(
        specimen={"polygon_m": [(0, 0), (0.1, 0), (0.1, 0.1), *slot_m, (0, 0.1)]},
        receivers={"positions_m": [(0.0499, y) for y in (0.04, 0.05, 0.06, 0.07)]},
    )
    plate = build_plate(rig, np.random.default_rng(0))
    stencil = plate.setup(Damage()).receivers
    assert plate.lattice.nodes_m[stencil.nodes[stencil.weights.any(axis=2)], 0].max() < 0.0502
