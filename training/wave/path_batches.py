"""Turns simulated signals into what a network sees in service, for a rig that needs a baseline."""

from collections.abc import Mapping

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from app.inference.screening import BASELINE
from app.inference.wave.band import Band
from app.inference.wave.path_fit import MISMATCH, Compared, PathFit
from app.rigs import WaveRig
from training.batches import Batch
from training.dataset import Samples
from training.wave.symmetry import Symmetry, symmetries
from training.wave.variation import (
    BandNoise,
    Distortions,
    aged,
    noise_levels,
    receiver_gains,
    roughened,
    some_lost,
    widened,
)

_ADDED_INTACT_SHARE = 0.06
# Of amplifiers and couplings, beyond what the simulator gives discs.
_MOST_GAIN_SPREAD = 0.2
# A lattice is sized for its burst, and so disperses it less than it does a pulse's shortest waves.
_BURST_DISPERSION = 0.3


class PathBatches:
    def __init__(self, rig: WaveRig, arrays: Mapping[str, FloatArray], samples: Samples) -> None:
        self._rig, self._samples, self._fit = rig, samples, PathFit(rig, arrays)
        band, times = Band(arrays), self._fit.times
        self._noise = BandNoise(rig, band, times)
        self._distortions = Distortions(band, times, _BURST_DISPERSION if rig.spectrum else 1)
        self._symmetries = [
            (symmetry, order)
            for symmetry in symmetries(rig)
            if (order := self._channel_order(symmetry)) is not None
        ]

    def __len__(self) -> int:
        return len(self._samples)

    def draw(self, indices: IntArray, rng: np.random.Generator) -> Batch:
        compared, labels = self._measure(indices, _ADDED_INTACT_SHARE, rng)
        inputs = self._fit.network_inputs(compared)
        return Batch(inputs | {"residual": roughened(inputs["residual"], rng)}, labels)

    def misfit(self, indices: IntArray, rng: np.random.Generator) -> Mapping[str, FloatArray]:
        compared, _ = self._measure(indices, 0, rng)
        return self._fit.misfit(compared.record).worst() | {MISMATCH: self._fit.mismatch(compared)}

    def change(self, indices: IntArray, rng: np.random.Generator) -> Mapping[str, FloatArray]:
        return {BASELINE: self._measure(indices, 1, rng)[0].change}

    def _measure(
        self, indices: IntArray, healed_share: float, rng: np.random.Generator
    ) -> tuple[Compared, BoolArray]:
        size, paths = len(indices), self._fit.paths
        both, labels = self._pairs(indices, healed_share, rng)
        by_channel = both.reshape(size, 2, -1, *both.shape[-2:])
        by_channel[:, 1] = aged(by_channel[:, 1], rng)
        both = self._distortions.apply(both, self._distortions.draw(size, rng))
        shots, receivers = (
            receiver_gains((size, count), _MOST_GAIN_SPREAD, rng) for count in paths.driven.shape
        )
        both *= (shots[:, :, None] * receivers[:, None])[:, None]
        both += self._noise.draw(both.shape, rng) * noise_levels(size, rng).reshape(-1, *[1] * 5)
        alive = some_lost(self._rig, size, rng)
        alive[~paths.suffice(alive)] = True
        record, baseline = (self._fit.normalise(both[:, i], paths.living(alive)) for i in (0, 1))
        return self._fit.compare(record, baseline.signals), labels

    def _pairs(
        self, indices: IntArray, healed_share: float, rng: np.random.Generator
    ) -> tuple[FloatArray, BoolArray]:
        """[sample, (record, baseline), ...] and the labels, each turned by a symmetry."""
        samples = self._samples
        records, labels = samples.measurements[indices], samples.labels[indices]
        baselines = samples.baselines[samples.specimen[indices]]
        healed = rng.random(len(indices)) < healed_share
        records[healed], labels[healed] = baselines[healed], False
        both = widened(np.stack([records, baselines], axis=1))
        by_channel = both.reshape(len(both), 2, -1, *both.shape[-2:])
        turns = rng.integers(len(self._symmetries), size=len(both))
        for index, (symmetry, order) in enumerate(self._symmetries[1:], start=1):
            turned = turns == index
            by_channel[turned] = symmetry.components(by_channel[turned][:, :, order])
            labels[turned] = symmetry.cells(labels[turned])
        return both, labels

    def _channel_order(self, symmetry: Symmetry) -> IntArray | None:
        """Of the used channels, or None if it moves an unused one onto them."""
        paths, count = self._fit.paths, len(self._rig.sensors_m)
        shots = symmetry.sources[paths.shots] if self._rig.shots > 1 else paths.shots
        used = (paths.shots[:, None] * count + paths.receivers).ravel()
        moved = (shots[:, None] * count + symmetry.receivers[paths.receivers]).ravel()
        return np.searchsorted(used, moved) if np.isin(moved, used).all() else None
