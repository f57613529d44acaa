"""Compares band-limited signals with what the simulated plate does.

Signals are [batch, receiver, component, time], and `alive` is [batch, receiver].
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from app.inference.wave.agreement import Agreement
from app.inference.wave.mistakes import wrong_orders
from app.rigs import WaveRig

# Fainter than this, a sound receiver's own noise would count as early energy.
_MOST_FAINTNESS = 4.0


@dataclass(frozen=True)
class Normalised:
    signals: FloatArray
    """At unit rms and the simulation's polarity, with dead receivers zero."""
    change: FloatArray
    """What no intact plate explains of their longer waves, over those waves' rms."""
    source: IntArray
    gain: FloatArray
    """What the signals were multiplied by."""
    alive: BoolArray


@dataclass(frozen=True)
class Misfit:
    whole: dict[str, FloatArray]
    """Statistics of each record, [batch]."""
    by_receiver: dict[str, FloatArray]
    """[batch, receiver]"""
    best_swap: IntArray | None = None
    """[batch, 2]: the receivers most likely to be swapped, where the fit can tell."""

    def worst(self) -> dict[str, FloatArray]:
        """Each record's worst of each statistic."""
        return self.whole | {name: values.max(axis=1) for name, values in self.by_receiver.items()}


class SignalFit:
    def __init__(self, rig: WaveRig, arrays: Mapping[str, FloatArray]) -> None:
        intact = arrays["intact_basis"].astype(np.float32)  # [source, vector, *signal axes]
        self._intact = intact.reshape(*intact.shape[:2], -1)
        by_receiver = intact.reshape(*intact.shape[:3], -1).swapaxes(1, 2)
        self._grams = by_receiver @ by_receiver.swapaxes(-1, -2)  # [source, receiver, vector²]
        self._smoothing = arrays["smoothing"]  # [time, time]
        self._polarity = arrays["polarity"].astype(np.float32).reshape(len(intact), -1)
        self._before_arrival = arrays["before_arrival"]  # [source, receiver, time]
        self._energy = arrays["receiver_energy"]  # [source, receiver]
        self._agreement = Agreement(arrays, wrong_orders(rig).values())

    def normalise(self, signals: FloatArray, alive: BoolArray) -> Normalised:
        shape, batch = signals.shape, np.arange(len(signals))
        sources, vectors, size = self._intact.shape
        mask = alive[..., None, None]
        whole = (signals * mask).reshape(len(signals), -1)
        # Plates differ so much in their short waves that only the longer are compared.
        x = (whole.reshape(-1, shape[-1]) @ self._smoothing).reshape(whole.shape)
        products = (x @ self._intact.reshape(-1, size).T).reshape(-1, sources, vectors)
        source = np.vecdot(products, products).argmax(axis=1)
        grams = alive.astype(np.float32) @ self._grams.reshape(sources, shape[1], -1)
        gram = grams[source, batch].reshape(-1, vectors, vectors) + 1e-4 * np.eye(vectors)
        weights = np.zeros_like(products)
        weights[batch, source] = np.linalg.solve(gram, products[batch, source, :, None])[..., 0]
        intact = weights.reshape(len(x), -1) @ self._intact.reshape(-1, size)
        sign = np.where((x @ self._polarity.T)[batch, source] < 0, -1, 1)
        gain, smooth_gain = (
            (sign / np.maximum(living_rms(each, alive), 1e-20)).astype(np.float32)
            for each in (whole, x)
        )
        change = (x - intact).reshape(shape) * (smooth_gain[:, None, None, None] * mask)
        return Normalised((whole * gain[:, None]).reshape(shape), change, source, gain, alive)

    def long_wave_share(self, residual: FloatArray, fitted: Normalised) -> FloatArray:
        """The rms of a residual's longer waves over the signals', as `unexplained_share` is."""
        left, whole = (
            living_rms(x @ self._smoothing, fitted.alive) for x in (residual, fitted.signals)
        )
        return np.asarray(left / whole)

    def misfit(self, fitted: Normalised) -> Misfit:
        power = np.einsum("brct,brct->brt", fitted.signals, fitted.signals)
        power /= fitted.signals.shape[2]
        early = np.vecdot(power, self._before_arrival[fitted.source])
        energy = power.mean(axis=-1) / self._energy[fitted.source]
        agreed = self._agreement.of(fitted.signals, fitted.alive)
        level, usual_early, usual_disagreement = living_median(
            np.stack([energy, early, agreed.disagreement]), fitted.alive
        )
        level = np.maximum(level, 1e-20)[:, None]
        faintness = np.sqrt(level / np.maximum(energy, 1e-20))
        by_receiver = {
            # A crack's shadow is faint, but as quiet as ever before the wave comes. Noise isn't.
            "receiver_early": np.sqrt(early / level) * faintness.clip(1, _MOST_FAINTNESS) ** 2,
            "receiver_loudness": 1 / faintness,
            "receiver_faintness": faintness,
            "receiver_disagreement": np.sqrt(agreed.disagreement),
        }
        whole = {
            "early": np.sqrt(usual_early),
            "disagreement": np.sqrt(usual_disagreement),
            "reordering": agreed.reordering,
            "unexplained": 1 / np.maximum(1 - unexplained_share(fitted) ** 2, 1e-6),
        }
        living = {name: values * fitted.alive for name, values in by_receiver.items()}
        return Misfit(whole, living, agreed.best_swap)


def living_median(values: FloatArray, alive: BoolArray) -> FloatArray:
    """The median over the last axis, of the living alone."""
    ranked = np.sort(np.where(alive, values, np.inf), axis=-1)
    count = np.broadcast_to(alive.sum(axis=-1, keepdims=True), (*values.shape[:-1], 1))
    middle = np.take_along_axis(ranked, (count + np.array([-1, 0])) // 2, axis=-1)
    return np.asarray(middle.mean(axis=-1))


def unexplained_share(fitted: Normalised) -> FloatArray:
    """The rms of what no intact plate explains, over the signals'."""
    return living_rms(fitted.change, fitted.alive)


def living_rms(signals: FloatArray, alive: BoolArray) -> FloatArray:
    """Each record's rms over its living receivers, the dead being zero."""
    flat = signals.reshape(len(signals), -1)
    return np.asarray(np.sqrt(np.vecdot(flat, flat) / (flat.shape[1] * alive.mean(axis=1))))


def network_inputs(fitted: Normalised, residual: FloatArray) -> dict[str, FloatArray]:
    """`residual` is the signals less their baseline, or zeros where there is none."""
    return {
        "signals": fitted.signals,
        "less_simulation": fitted.change,
        "less_baseline": residual,
        "alive": fitted.alive.astype(np.float32),
    }
