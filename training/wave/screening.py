"""Computes the arrays with which the server screens wave records."""

import numpy as np
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d

from app.arrays import FloatArray, IntArray
from app.inference.wave.band import Band
from app.rigs import WaveRig
from training.batches import principal_axes
from training.dataset import Samples
from training.errors import TrainingError
from training.wave.band import band_of
from training.wave.variation import BandNoise, distortion, receiver_gains

_SAMPLES = 3000
_INTACT_AXES = 12
_SMOOTHING_SAMPLES = 1.6
# The lowest quarter of the band, where waves are long beside a usual receiver spacing, in parts.
_LONG_WAVE_SHARE = 0.25
_LONG_WAVE_BANDS = 3


def screening_arrays(rig: WaveRig, samples: Samples) -> dict[str, FloatArray]:
    rng, band = np.random.default_rng(0), band_of(rig)
    source_of = _group_by_source(samples.baselines, len(rig.sources))
    plates = rng.integers(len(samples.baselines), size=_SAMPLES)
    chosen = rng.integers(len(samples), size=_SAMPLES)
    intact = _varied(rig, band, samples.baselines[plates], rng)
    damaged = _varied(rig, band, samples.measurements[chosen], rng)
    by_source = [
        _source_arrays(
            intact[source_of[plates] == s], damaged[source_of[samples.specimen[chosen]] == s]
        )
        for s in range(len(rig.sources))
    ]
    arrays = {name: np.stack([each[name] for each in by_source]) for name in by_source[0]}
    smoothing = _smoothing(intact.shape[-1])
    return {"taps": band.taps, "smoothing": smoothing, **arrays, **_long_wave_arrays(damaged)}


def _smoothing(times: int) -> FloatArray:
    """A Gaussian filter that keeps about the lowest third of the band."""
    return gaussian_filter1d(np.eye(times, dtype=np.float32), _SMOOTHING_SAMPLES, mode="constant")


def _group_by_source(baselines: FloatArray, sources: int) -> IntArray:
    """Which source each plate had, up to their order: the least alike seed the groups."""
    rows = _unit(np.cumsum(baselines[:2000], axis=-1, dtype=np.float32))
    seeds = [0]
    while len(seeds) < sources:
        likeness = (rows @ rows[seeds].T).max(axis=1)
        if likeness.min() > 0.9:
            raise TrainingError(
                "the data set lacks one of the rig's sources: simulate more samples"
            )
        seeds.append(int(likeness.argmin()))
    functionals = _of_displacement(rows[seeds].reshape(-1, *baselines.shape[1:]))
    return np.asarray(np.tensordot(baselines, functionals, ([1, 2, 3], [1, 2, 3])).argmax(axis=1))


def _of_displacement(pattern: FloatArray) -> FloatArray:
    """What to multiply velocities by, to correlate their displacements with the pattern."""
    return np.cumsum(pattern[..., ::-1], axis=-1)[..., ::-1]


def _varied(rig: WaveRig, band: Band, signals: FloatArray, rng: np.random.Generator) -> FloatArray:
    """As other instruments would record them, at unit rms."""
    times = signals.shape[-1]
    parts = [part @ distortion(band, times, rng) for part in np.array_split(signals, 300)]
    varied = np.concatenate(parts) + BandNoise(rig, band, times).draw(signals.shape, rng)
    return np.asarray(varied / np.sqrt(np.mean(varied**2, axis=(1, 2, 3), keepdims=True)))


def _source_arrays(intact: FloatArray, damaged: FloatArray) -> dict[str, FloatArray]:
    shape = intact.shape[1:]
    _, axes = principal_axes(_unit(intact @ _smoothing(shape[-1])), _INTACT_AXES)
    power = np.square(damaged).mean(axis=(0, 2))
    # Until a receiver has had a ten-thousandth of its energy, or for its first few samples.
    before = np.cumsum(power, axis=1) < 1e-4 * power.sum(axis=1, keepdims=True)
    before[:, :3] = True
    # The start of a record is the least changed by damage, and displacement the least by a delay.
    displacement = np.cumsum(intact, axis=-1).mean(axis=0) * np.linspace(1, 0, shape[-1]) ** 2
    polarity = _of_displacement(displacement)
    return {
        "intact_basis": axes.reshape(-1, *shape).astype(np.float16),
        "polarity": (polarity / np.abs(polarity).max()).astype(np.float16),
        "before_arrival": (before / (power * before).sum(axis=1, keepdims=True)).astype(np.float32),
        "receiver_energy": power.mean(axis=1),
    }


def _long_wave_arrays(signals: FloatArray) -> dict[str, FloatArray]:
    """For each band of long waves, the inverse of its covariance between channels."""
    times = signals.shape[-1]
    each = max(1, int(_LONG_WAVE_SHARE * times / _LONG_WAVE_BANDS))
    cosines = dct(np.eye(times), norm="ortho")[:, 1 : 1 + each * _LONG_WAVE_BANDS]
    cosines = cosines.reshape(times, -1, each).swapaxes(0, 1).astype(np.float32)
    gains = receiver_gains(signals.shape[:2], 0.1, np.random.default_rng(1))
    spectra = (signals * gains).reshape(len(signals), 1, -1, times) @ cosines
    spectra /= np.linalg.norm(spectra, axis=(-2, -1), keepdims=True)
    covariance = np.einsum("sbik,sbjk->bij", spectra, spectra, optimize=True) / len(signals)
    channels = covariance.shape[-1]
    precision = np.linalg.inv(covariance.astype(np.float64) + 1e-4 / channels * np.eye(channels))
    return {"band_cosines": cosines, "band_precision": precision.astype(np.float32)}


def _unit(signals: FloatArray) -> FloatArray:
    rows = signals.reshape(len(signals), -1)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
