"""Wave speeds, timed on a marched disc. The divergence is the P wave and the curl the S wave."""

import numpy as np
import pytest
from scipy.special import hankel2

from training.damage import Damage
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate

RAYS = np.exp(1j * np.radians([0, 20, 100]))
RADII_M = np.array([0.025, 0.055])
ARMS = np.exp(2j * np.pi * np.arange(8) / 8)
FREQUENCY_HZ, RATE_HZ = 55e3, 2e6


def measure_speeds(rig, jitter, plates):
    """Phase speeds of the plates' mean wave over the material's, [(P, S), direction]."""
    rng = np.random.default_rng(0)
    solvers = (ExplicitSolver(build_plate(rig, rng, jitter)) for _ in range(plates))
    record_m = sum(solver.records([Damage()], 0)[0] for solver in solvers)
    rings_m = (record_m @ [1, 1j]).reshape(len(RAYS), len(RADII_M), len(ARMS), -1)
    around_m = (rings_m * ARMS.conj()[:, None]).sum(axis=2)
    tone = np.exp(-2j * np.pi * FREQUENCY_HZ * np.arange(rig.record.samples) / RATE_HZ)
    trials = np.linspace(0.85, 1.15, 3001)
    waves = (around_m.real, rig.material.p_speed_m_s), (around_m.imag, rig.material.s_speed_m_s)
    ratios = []
    for wave_m, speed_m_s in waves:
        near, far = (wave_m @ tone).T
        # A point force radiates as H₁(k r).
        exact = hankel2(1, 2 * np.pi * FREQUENCY_HZ * RADII_M[:, None] / (speed_m_s * trials))
        ratios.append(trials[np.abs(np.angle(np.outer(far / near, exact[0] / exact[1]))).argmin(1)])
    return np.array(ratios)


# At a jitter of 0.2, scattering shifts one plate's phase over this path by up to 3% either way.
@pytest.mark.parametrize(("jitter", "plates"), [(0.03, 1), (0.2, 6)])
@pytest.mark.parametrize("poisson_ratio", [0.0, 0.2, 0.29, 1 / 3])
def test_p_and_s_speeds_in_three_directions(make_rig, poisson_ratio, jitter, plates):
    points_m = (RAYS[:, None, None] * RADII_M[:, None] + 0.003 * ARMS).ravel()
    rig = make_rig(
        nodes=30_000,
        material={"poisson_ratio": poisson_ratio},
        specimen={"radius_m": 0.12},
        edges={},
        sources=[{"position_m": (0, 0), "direction": (0.64, 0.77)}],
        receivers={"positions_m": [(p.real, p.imag) for p in points_m]},
        waveform={"kind": "tone_burst", "frequency_hz": FREQUENCY_HZ, "cycles": 2},
        record={"sample_rate_hz": RATE_HZ, "samples": 210},  # It ends before the first echo.
    )
    # The requirement. Dispersion at 14 particles a wavelength takes up to 0.6% of it.
    assert measure_speeds(rig, jitter, plates) == pytest.approx(1, abs=0.02)


def test_jitter_beyond_the_calibration_is_refused(make_rig):
    with pytest.raises(ValueError, match=r"jitter: expected 0 to 0\.2"):
        build_plate(make_rig(), np.random.default_rng(0), jitter=0.3)
