"""Turns simulated signals into what a network sees in service."""

from collections.abc import Mapping

import numpy as np
import torch

from app.arrays import BoolArray, FloatArray, IntArray
from app.inference.screening import BASELINE, SIMULATION
from app.inference.wave.alignment import subtract_aligned
from app.inference.wave.band import Band
from app.inference.wave.fit import (
    Normalised,
    SignalFit,
    living_rms,
    network_inputs,
    unexplained_share,
)
from app.rigs import WaveRig
from training.batches import Batch, log_uniform
from training.dataset import Samples
from training.wave.variation import BandNoise, Mirror, distortion, lose_receivers, receiver_gains

_BASELINE_SHARE = 0.4
_DISTORTED_SHARE = 0.7
_LOSSY_SHARE = 0.25
_ADDED_INTACT_SHARE = 0.06
# Real healthy records differ from their best baseline by up to −26 dB.
_MOST_BASELINE_ERROR = 0.06


class WaveBatches:
    def __init__(self, rig: WaveRig, arrays: Mapping[str, FloatArray], samples: Samples) -> None:
        self._rig, self._samples = rig, samples
        self._fit, self._mirror = SignalFit(rig, arrays), Mirror.of(rig)
        band, rng = Band(arrays), np.random.default_rng(0)
        self._noise = BandNoise(rig, band)
        times = samples.baselines.shape[-1]
        self._distortions = np.stack([distortion(band, times, rng) for _ in range(512)])
        self._distortions[: int((1 - _DISTORTED_SHARE) * 512)] = np.eye(times)

    def __len__(self) -> int:
        return len(self._samples)

    def draw(self, indices: IntArray, rng: np.random.Generator) -> Batch:
        fitted, residual, labels = self._measure(indices, _ADDED_INTACT_SHARE, rng)
        return Batch(network_inputs(fitted, residual), labels)

    def misfit(self, indices: IntArray, rng: np.random.Generator) -> Mapping[str, FloatArray]:
        return self._fit.misfit(self._measure(indices, 0, rng)[0]).worst()

    def change(self, indices: IntArray, rng: np.random.Generator) -> Mapping[str, FloatArray]:
        fitted, residual, _ = self._measure(indices, 1, rng)
        return {SIMULATION: unexplained_share(fitted), BASELINE: living_rms(residual, fitted.alive)}

    def _measure(
        self, indices: IntArray, healed_share: float, rng: np.random.Generator
    ) -> tuple[Normalised, FloatArray, BoolArray]:
        """The fitted signals, what their baselines leave of them, and their labels."""
        samples, size = self._samples, len(indices)
        paired = int(_BASELINE_SHARE * size)
        records, labels = samples.measurements[indices], samples.labels[indices]
        plates = samples.specimen[indices]
        healed = rng.random(size) < healed_share
        records[healed], labels[healed] = samples.baselines[plates[healed]], False
        # The records, and after them the baselines of the first few, which get the same treatment.
        both = np.concatenate([records, samples.baselines[plates[:paired]]])
        both = torch.from_numpy(both).float().numpy()  # Ten times faster than NumPy's cast.
        twin = np.r_[:size, :paired]
        if self._mirror:
            flipped = rng.random(size) < 0.5
            both[flipped[twin]] = self._mirror(both[flipped[twin]])
            labels[flipped] = labels[flipped, ..., ::-1]
        distortions = self._distortions[rng.integers(len(self._distortions), size=size)[twin]]
        both = (both.reshape(len(both), -1, both.shape[-1]) @ distortions).reshape(both.shape)
        both *= receiver_gains((size, both.shape[1]), 0.06, rng)[twin]
        both[size:] = self._aged(both[size:], rng)
        level = log_uniform(rng, 0.8, 1.3, size) * rng.choice([1, 3], size, p=[0.9, 0.1])
        both += self._noise.draw(both.shape, rng) * level[twin, None, None, None].astype(np.float32)

        alive = np.ones((size, both.shape[1]), dtype=bool)
        for index in np.flatnonzero(rng.random(size) < _LOSSY_SHARE):
            count = int(np.ceil(self._rig.most_lost_sensors * rng.random() ** 2))
            alive[index] = lose_receivers(self._rig, count, rng)
        fitted = self._fit.normalise(both[:size], alive)
        residual = np.zeros_like(fitted.signals)
        baselines = both[size:] * (alive * fitted.gain[:, None])[:paired, :, None, None]
        by_channel = (paired, both.shape[1] * both.shape[2], both.shape[3])
        left, _ = subtract_aligned(
            fitted.signals[:paired].reshape(by_channel), baselines.reshape(by_channel)
        )
        residual[:paired] = left.reshape(baselines.shape)
        return fitted, residual, labels

    def _aged(self, baselines: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Some baselines as they were before each channel's gain and phase drifted a little."""
        some = np.flatnonzero(rng.random(len(baselines)) < 0.3)
        size = log_uniform(rng, 0.03, 1, (len(some), 1, 1, 1)) * _MOST_BASELINE_ERROR
        # Partly alike in all channels, and growing with time, as temperature's effects are.
        shape = (3, len(some), baselines.shape[1], 1, 1)
        gain, delay, stretch = (
            0.5
            * size
            * (
                rng.normal(size=shape) * rng.uniform(size=(3, len(some), 1, 1, 1))
                + rng.normal(size=(3, len(some), 1, 1, 1))
            )
        )
        slope = np.gradient(baselines[some], axis=-1)
        time = np.linspace(0, 1, baselines.shape[-1])
        baselines[some] += gain * baselines[some] + (delay + stretch * time) * slope
        return baselines
