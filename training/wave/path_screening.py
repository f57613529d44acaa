"""Computes the arrays with which the server screens a rig that needs a baseline."""

import numpy as np

from app.arrays import FloatArray
from app.inference.wave.paths import Paths
from app.rigs import WaveRig
from training.damage import Damage
from training.dataset import Samples
from training.wave.band import band_of, path_signals, pulse_ticks, ticks_of
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate
from training.wave.variation import LEAST_NOISE

# A channel's first arrivals start with this share of its energy, and last so many pulses.
_ONSET_SHARE = 0.02
_FIRST_PULSES = 2.0
# Nothing arrives sooner than this share of a P wave's time, less so many samples of the band.
_SOONEST_SHARE, _SOONEST_TICKS = 0.95, 3


def screening_arrays(rig: WaveRig, samples: Samples) -> dict[str, FloatArray]:
    band, paths, intact = band_of(rig), Paths(rig), _intact_signals(rig)
    ticks = np.arange(intact.shape[-1])
    arrived = np.square(intact).sum(axis=-2).cumsum(axis=-1)
    onset = (arrived >= _ONSET_SHARE * arrived[..., -1:]).argmax(axis=-1)[..., None]
    pulse = pulse_ticks(rig, band)
    first_arrivals = ((onset + _FIRST_PULSES * pulse - ticks) / pulse).clip(0, 1)

    apart_m = rig.sensors_m[paths.receivers] - rig.sources_m[paths.sources, None]
    soonest_s = _SOONEST_SHARE * np.linalg.norm(apart_m, axis=-1) / rig.material.p_speed_m_s
    soonest = ticks_of(rig, band, soonest_s).reshape(onset.shape) - _SOONEST_TICKS
    usable_from = ticks_of(rig, band, np.array(rig.crosstalk_samples / rig.record.sample_rate_hz))

    # The data set's signals are of unit rms before they pass through the band.
    power = np.square(samples.baselines[:200], dtype=np.float32).mean(axis=(-2, -1))
    band_gain = np.sqrt(np.median(power[:, ~paths.driven].mean(axis=1)))
    return {
        "taps": band.taps,
        "intact": intact,
        "first_arrivals": first_arrivals.astype(np.float32),
        "before_arrival": ((ticks >= usable_from) & (ticks < soonest)).astype(np.float32),
        "noise": np.array(max(rig.noise.share_of_rms, LEAST_NOISE) * band.noise_gain / band_gain),
    }


def _intact_signals(rig: WaveRig) -> FloatArray:
    """What ideal transducers hear on the stated plate, [source, shot, receiver, component, time].

    The first axis is for a single shot's several sources.
    """
    sources = Paths(rig).sources.tolist()
    solver = ExplicitSolver(build_plate(rig, np.random.default_rng(0)))
    records = np.zeros((len(rig.sources), *rig.measurement_shape[-3:]), np.float32)
    records[sources] = solver.shots([Damage()], sources)[0]
    signals = path_signals(rig, records / np.abs(records).max())
    return np.asarray(signals / np.sqrt(np.mean(signals**2)))
