"""Turns simulated signals into what a network sees in service."""

from collections.abc import Mapping

import numpy as np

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
from training.batches import Batch
from training.dataset import Samples
from training.wave.symmetry import MIRROR, symmetry_of
from training.wave.variation import (
    BandNoise,
    Distortions,
    aged,
    noise_levels,
    receiver_gains,
    some_lost,
    widened,
)

_BASELINE_SHARE = 0.4
_ADDED_INTACT_SHARE = 0.06


class WaveBatches:
    def __init__(self, rig: WaveRig, arrays: Mapping[str, FloatArray], samples: Samples) -> None:
        self._rig, self._samples = rig, samples
        self._fit, self._mirror = SignalFit(rig, arrays), symmetry_of(rig, MIRROR)
        band, times = Band(arrays), samples.baselines.shape[-1]
        self._noise, self._distortions = BandNoise(rig, band, times), Distortions(band, times)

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
        both = widened(np.concatenate([records, samples.baselines[plates[:paired]]]))
        twin = np.r_[:size, :paired]
        if self._mirror:
            flipped = rng.random(size) < 0.5
            both[flipped[twin]] = self._mirror.signals(both[flipped[twin]])
            labels[flipped] = self._mirror.cells(labels[flipped])
        both = self._distortions.apply(both, self._distortions.draw(size, rng)[twin])
        both *= receiver_gains((size, both.shape[1]), 0.06, rng)[twin]
        both[size:] = aged(both[size:], rng)
        level = noise_levels(size, rng)[twin, None, None, None]
        both += self._noise.draw(both.shape, rng) * level
        alive = some_lost(self._rig, size, rng)
        fitted = self._fit.normalise(both[:size], alive)
        residual = np.zeros_like(fitted.signals)
        baselines = both[size:] * (alive * fitted.gain[:, None])[:paired, :, None, None]
        by_channel = (paired, both.shape[1] * both.shape[2], both.shape[3])
        left, _ = subtract_aligned(
            fitted.signals[:paired].reshape(by_channel), baselines.reshape(by_channel)
        )
        residual[:paired] = left.reshape(baselines.shape)
        return fitted, residual, labels
