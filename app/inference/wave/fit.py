"""Compares band-limited signals with what the simulated plate does.

Signals are [batch, receiver, component, time], and `alive` is [batch, receiver].
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray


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


class SignalFit:
    def __init__(self, arrays: Mapping[str, FloatArray]) -> None:
        intact = arrays["intact_basis"].astype(np.float32)  # [source, vector, *signal axes]
        self._intact = intact.reshape(*intact.shape[:2], -1)
        by_receiver = intact.reshape(*intact.shape[:3], -1).swapaxes(1, 2)
        self._grams = by_receiver @ by_receiver.swapaxes(-1, -2)  # [source, receiver, vector²]
        self._smoothing = arrays["smoothing"]  # [time, time]
        self._polarity = arrays["polarity"].astype(np.float32).reshape(len(intact), -1)
        self._before_arrival = arrays["before_arrival"]  # [source, receiver, time]
        self._energy = arrays["receiver_energy"]  # [source, receiver]
        self._cosines = arrays["band_cosines"]  # [band, time, frequency]
        self._precision = arrays["band_precision"]  # [band, channel, channel]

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

    def misfit(self, fitted: Normalised) -> tuple[dict[str, FloatArray], dict[str, FloatArray]]:
        """Statistics of each whole record [batch], and of each receiver [batch, receiver]."""
        power = np.square(fitted.signals).mean(axis=2)
        before = self._before_arrival[fitted.source]
        early = np.vecdot(power, before)
        energy = power.mean(axis=-1) / self._energy[fitted.source]
        disagreement = self._disagreement(fitted)

        def typical(statistic: FloatArray) -> FloatArray:
            return np.array([np.median(s[a]) for s, a in zip(statistic, fitted.alive, strict=True)])

        level = np.maximum(typical(energy), 1e-20)[:, None]
        by_receiver = {
            "receiver_early": np.sqrt(early / level),
            "receiver_loudness": np.sqrt(energy / level),
            "receiver_faintness": np.sqrt(level / np.maximum(energy, 1e-20)),
            "receiver_disagreement": np.sqrt(disagreement),
        }
        whole = {
            "early": np.sqrt(typical(early)),
            "disagreement": np.sqrt(typical(disagreement)),
            "unexplained": 1 / np.maximum(1 - unexplained_share(fitted) ** 2, 1e-6),
        }
        return whole, {name: value * fitted.alive for name, value in by_receiver.items()}

    def _disagreement(self, fitted: Normalised) -> FloatArray:
        """How badly the other receivers predict each one's long waves, where 1 is usual.

        Long waves obey the plate's equation of motion between receivers, crack or no crack, so
        that each channel follows from the rest.
        """
        batch, receivers, components, times = fitted.signals.shape
        spectra = fitted.signals.reshape(batch, 1, -1, times) @ self._cosines
        spectra /= np.linalg.norm(spectra, axis=(-2, -1), keepdims=True) + 1e-20
        innovation = self._precision @ spectra
        for index in np.flatnonzero(~fitted.alive.all(axis=1)):
            dead = np.repeat(~fitted.alive[index], components)
            # A dead channel takes the value that the living ones predict.
            columns = self._precision[..., dead]
            guess = np.linalg.solve(columns[:, dead], innovation[index][:, dead])
            innovation[index] -= columns @ guess
        scores = np.square(innovation).sum(axis=-1) / self._precision.diagonal(0, 1, 2)
        return np.asarray(scores.reshape(batch, -1, receivers, components).mean(axis=(1, 3)))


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
