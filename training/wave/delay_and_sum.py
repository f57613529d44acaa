"""Classical delay-and-sum imaging of what damage scatters.

Each cell sums the receivers' motion towards it, at the time that a P wave takes from the source
through that cell. Paths are straight, and echoes from the edges are not followed.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse

from app.arrays import FloatArray, IntArray
from app.rigs import WaveRig
from training.wave.band import band_of

_OVERSAMPLING = 4
# An arrival begins when its envelope first reaches this share of its receiver's largest.
_ONSET_SHARE = 0.2
# The gain's floor, as a share of the scattered energy. It keeps the noise before the wave down.
_GAIN_FLOOR = 0.03
_BATCH = 16


class DelayAndSum:
    def __init__(self, rig: WaveRig) -> None:
        self._rig, self._band = rig, band_of(rig)
        self._tick_s = self._band.step / (_OVERSAMPLING * rig.record.sample_rate_hz)
        self._sources_m = np.array([source.position_m for source in rig.sources])
        # The force through the same filter gives the lags. The filter needs its first block quiet.
        force_n = np.pad(rig.burst, (self._band.step, rig.record.samples))
        pulse = self._analytic(force_n[None, None, : rig.record.samples, None])
        self._ticks = pulse.shape[-1]
        self._onset_lag = _onsets(pulse).item() - _OVERSAMPLING
        self._peak_lag = int(np.abs(pulse).argmax()) - _OVERSAMPLING
        self._focusing = [self._focus(source_m) for source_m in self._sources_m]

    def images(self, records: FloatArray, baselines: FloatArray) -> FloatArray:
        """Images on the rig's grid, [record, row, column], each scaled to a peak of 1.

        `records` is [record, receiver, sample, component]. `baselines` is one for each, or one for
        all, at the same gain. A record that equals its baseline gives zeros.
        """
        shape = self._rig.measurement_shape
        if records.shape[1:] != shape or baselines.shape not in (shape, records.shape):
            raise ValueError(
                f"expected records of shape [n, {', '.join(map(str, shape))}] and baselines to "
                f"match, got {list(records.shape)} and {list(baselines.shape)}"
            )
        baselines = np.broadcast_to(baselines, records.shape)
        images = np.empty((len(records), *self._rig.grid.shape), dtype=np.float32)
        for start in range(0, len(records), _BATCH):
            batch = np.s_[start : start + _BATCH]
            images[batch] = self._image_batch(records[batch], baselines[batch])
        return images

    def sources(self, records: FloatArray) -> IntArray:
        """For each record, the source whose P and S travel times best bracket its onsets."""
        onsets_s = (_onsets(self._analytic(records))[:, None] - self._onset_lag) * self._tick_s
        paths_m = np.linalg.norm(self._sources_m[:, None] - self._rig.sensors_m, axis=2)
        material = self._rig.material
        allowed_s = onsets_s.clip(paths_m / material.p_speed_m_s, paths_m / material.s_speed_m_s)
        return np.asarray(np.abs(onsets_s - allowed_s).sum(axis=2).argmin(axis=1))

    def _image_batch(self, records: FloatArray, baselines: FloatArray) -> FloatArray:
        scattered = self._analytic(np.subtract(records, baselines, dtype=np.float32))
        # A small plate rings on, louder than the first echo. So the gain falls as energy arrives.
        energy = (np.abs(scattered) ** 2).sum(axis=(1, 2), keepdims=True).cumsum(axis=3)
        scattered *= _reciprocal(energy + _GAIN_FLOOR * energy[..., -1:])
        sources, images = self.sources(baselines), np.empty((len(records), *self._rig.grid.shape))
        for source in np.unique(sources):
            columns = scattered[sources == source].reshape(-1, scattered[0].size).T.copy()
            sums = (self._focusing[source] @ columns.view(np.float32)).view(np.complex64)
            images[sources == source] = np.abs(sums).T.reshape(-1, *self._rig.grid.shape)
        images *= self._rig.grid.inside
        return np.asarray(images * _reciprocal(images.max(axis=(1, 2), keepdims=True)))

    def _analytic(self, records: FloatArray) -> NDArray[np.complex64]:
        """The band's analytic signal, oversampled: [record, receiver, component, tick]."""
        reduced = self._band.reduce(records).astype(np.float32)
        reduced *= _reciprocal(np.abs(reduced).max(axis=(1, 2, 3), keepdims=True))
        times = reduced.shape[-1]
        padded = fft.next_fast_len(2 * times)
        analytic = fft.ifft(fft.rfft(reduced, padded), _OVERSAMPLING * padded)
        return np.asarray(analytic[..., : _OVERSAMPLING * times] * padded, dtype=np.complex64)

    def _focus(self, source_m: FloatArray) -> sparse.csr_array:
        """[cell, (receiver, component, tick)]"""
        rig = self._rig
        cells_m = np.stack(np.meshgrid(rig.grid.x_m, rig.grid.y_m), axis=2).reshape(-1, 1, 2)
        rays_m = cells_m - rig.sensors_m
        out_m, back_m = np.linalg.norm(cells_m - source_m, axis=2), np.linalg.norm(rays_m, axis=2)
        ticks = (out_m + back_m) / (rig.material.p_speed_m_s * self._tick_s) + self._peak_lag
        axes = ["xy".index(component) for component in rig.receivers.components]
        weights = rays_m[..., axes] * (_reciprocal(back_m) * (ticks < self._ticks - 1))[..., None]
        channels = np.arange(weights[0].size).reshape(weights.shape[1:])
        columns = channels * self._ticks + ticks.round().clip(0, self._ticks - 1)[..., None]
        first = np.arange(len(cells_m) + 1) * channels.size
        return sparse.csr_array(
            (weights.astype(np.float32).ravel(), columns.astype(int).ravel(), first),
            shape=(len(cells_m), channels.size * self._ticks),
        )


def _onsets(analytic: NDArray[np.complex64]) -> IntArray:
    """In ticks, [record, receiver]."""
    envelope = np.linalg.norm(analytic, axis=2)
    return np.asarray(
        (envelope >= _ONSET_SHARE * envelope.max(axis=2, keepdims=True)).argmax(axis=2)
    )


def _reciprocal(values: FloatArray) -> FloatArray:
    """1 / x, and 0 for 0."""
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values != 0))
