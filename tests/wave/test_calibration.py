"""Wave speeds, found by fitting the exact field of a point force to a marched disc."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import hankel2

from training.damage import Damage
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate

# Three fans of receivers, as x + iy. The force lies askew to each, so that each hears P and S.
FANS_RAD = np.radians([[0], [80], [160]]) + np.radians(np.linspace(-10, 10, 4))
FANS_M = (np.exp(1j * FANS_RAD)[..., None] * np.linspace(0.005, 0.055, 10)).reshape(3, -1)
FORCE = np.array([np.cos(0.65), np.sin(0.65)])
FREQUENCY_HZ, RATE_HZ = 50e3, 2e6


def green(points_m, p_speed_m_s, s_speed_m_s):
    """The plane's response to the force at one frequency, but for a constant. [point, (x, y)]"""
    p, s = (2 * np.pi * FREQUENCY_HZ * np.abs(points_m) / c for c in (p_speed_m_s, s_speed_m_s))
    along_force = hankel2(0, s) - (hankel2(1, s) - p / s * hankel2(1, p)) / s
    along_ray = hankel2(2, s) - (p / s) ** 2 * hankel2(2, p)
    rays = np.column_stack([points_m.real, points_m.imag]) / np.abs(points_m)[:, None]
    return along_force[:, None] * FORCE + (along_ray * (rays @ FORCE))[:, None] * rays


def fit_speeds(points_m, field, material):
    """(P, S) over the material's."""

    def unexplained(ratios):
        speeds_m_s = ratios * (material.p_speed_m_s, material.s_speed_m_s)
        exact = green(points_m, *speeds_m_s).ravel()
        rest = field.ravel() - exact * np.vdot(exact, field) / np.vdot(exact, exact)
        return rest.view(float) / np.linalg.norm(field)

    return least_squares(unexplained, (1.03, 0.97)).x


def measure_speeds(make_rig, poisson_ratio, jitter, nodes=40_000, scale=1):
    """Shape [direction, (P, S)]."""
    rig = make_rig(
        nodes=nodes,
        material={"poisson_ratio": poisson_ratio},
        specimen={"radius_m": 0.12 * scale},
        edges={},
        sources=[{"position_m": (0, 0), "direction": FORCE.tolist()}],
        receivers={"positions_m": [(p.real, p.imag) for p in scale * FANS_M.ravel()]},
        waveform={"kind": "tone_burst", "frequency_hz": FREQUENCY_HZ, "cycles": 2},
        record={"sample_rate_hz": RATE_HZ, "samples": 400 * scale},
    )
    plate = build_plate(rig, np.random.default_rng(0), jitter)
    direct = 210 * scale  # Samples before the first echo.
    tone = np.exp(-2j * np.pi * FREQUENCY_HZ * np.arange(direct) / RATE_HZ)
    fields = (tone @ ExplicitSolver(plate).records([Damage()], 0)[0, :, :direct]).reshape(3, -1, 2)
    fans = zip(scale * FANS_M, fields, strict=True)
    return np.array([fit_speeds(*fan, rig.material) for fan in fans])


@pytest.mark.parametrize("jitter", [0.03, 0.2])
@pytest.mark.parametrize("poisson_ratio", [0.0, 0.2, 0.29, 1 / 3, 0.34])
def test_p_and_s_speeds_in_three_directions(make_rig, poisson_ratio, jitter):
    # The requirement. Dispersion at 17 particles a wavelength takes up to 0.4% of it.
    assert measure_speeds(make_rig, poisson_ratio, jitter) == pytest.approx(1, abs=0.02)


def test_six_particles_a_wavelength_keep_a_bursts_speeds(make_rig):
    speeds = measure_speeds(make_rig, 0.29, 0.05, nodes=19_700, scale=2)
    # Untuned, S runs 1.7% slow on average. Tuning can't remove its dependence on direction.
    assert speeds.mean(axis=0) == pytest.approx(1, abs=0.005)
    assert speeds == pytest.approx(1, abs=0.015)


def test_jitter_beyond_the_calibration_is_refused(make_rig):
    with pytest.raises(ValueError, match=r"jitter: expected 0 to 0\.2"):
        build_plate(make_rig(), np.random.default_rng(0), jitter=0.3)
