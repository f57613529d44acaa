import numpy as np
import pytest
from scipy import signal

from training.damage import Damage, draw_damage
from training.wave.discs import ring
from training.wave.simulator import WaveSimulator


def test_a_path_rings_as_its_two_discs_do(make_piezo_rig, misfit):
    rig = make_piezo_rig(discs={"gain": 2.0, "resonance_hz": 100e3, "quality": 4.0})
    burst = np.pad(rig.burst, (0, 256 - len(rig.burst)))
    records = np.tile(burst[:, None], (1, 8, 8, 1, 1))
    ring(rig, records, list(range(8)), np.random.default_rng(0))
    omega = 2 * np.pi * 0.1  # A sample is the unit of time. At resonance the gain is Q.
    poles = np.polynomial.Polynomial([omega**2, omega / 4, 1]) ** 2
    system = [(2 / 4 * omega**2) ** 2], poles.coef[::-1]
    expected = signal.lsim(system, signal.resample(burst, 2560), np.arange(2560) / 10)[1][::10]
    assert misfit(records[0, 2, 5, :, 0], expected) < 0.005  # lsim's linear interpolation.


def test_a_specimen_keeps_its_discs_and_its_crosstalk(make_piezo_rig, misfit):
    rig = make_piezo_rig(simulation={"nodes": 5000}, damage={"intact_share": 0.0})
    rng = np.random.default_rng(0)
    damages = [draw_damage(rig, rng), Damage()]
    simulated = WaveSimulator(rig).measure(damages, rng)
    baseline, (cracked, intact) = simulated.baseline, simulated.measurements
    assert baseline.shape == rig.measurement_shape
    assert (intact == baseline).all()
    assert 0.02 < misfit(cracked[rig.usable], baseline[rig.usable]) < 0.6
    waves = baseline * rig.usable
    assert misfit(waves, waves.swapaxes(0, 1)) < 1e-4  # Reciprocal, to float32 rounding.
    assert np.abs(baseline[rig.driven]).max(axis=1).min() > 10 * np.abs(waves).max()
    # No wave gets from one corner to the opposite one during the burst.
    assert abs(np.corrcoef(baseline[0, 4, :30, 0], rig.burst)[0, 1]) > 0.999
    neighbours = np.linalg.norm(waves[range(8), np.roll(range(8), 1)], axis=(1, 2))
    assert neighbours.max() > 1.5 * neighbours.min()  # They would be alike but for the gains.


@pytest.mark.parametrize("scale", [0.01, 10.0])
def test_millimetres_and_metres_give_the_same_record(make_piezo_rig, misfit, scale):
    def baseline(scale):
        example = make_piezo_rig()
        rig = make_piezo_rig(
            specimen={"polygon_m": (scale * np.array(example.specimen.polygon_m)).tolist()},
            receivers={"positions_m": (scale * example.sensors_m).tolist()},
            material={"thickness_m": 0.003 * scale, "damping_per_s": 500 / scale},
            discs={"diameter_m": 0.01 * scale},
            waveform={"frequency_hz": 50e3 / scale, "cycles": 2.95},
            record={"sample_rate_hz": 1e6 / scale},
            damage={"cracks": {"length_m": 0.1 * scale}},
            simulation={"nodes": 4000},
        )
        return WaveSimulator(rig).measure([], np.random.default_rng(0)).baseline * rig.usable

    # Rounding may move a particle of the seam, and so change the lattice a little.
    assert misfit(baseline(scale) * scale**2, baseline(1.0)) < 0.01
