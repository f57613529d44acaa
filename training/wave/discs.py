"""What bonded discs and their leads add to a record: gain, ringing, and the drive's crosstalk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from app.arrays import FloatArray
from app.rigs import WaveRig

# Over the burst's frequency, unless the rig says.
_RESONANCE = (1.0, 3.0)
# Ringing is followed until it has died to exp(−this).
_DECAYS = 8.0
# Over the largest wave in the record.
_CROSSTALK = (0.03, 3.0)
_DRIVE = 30.0


@dataclass(frozen=True)
class Ringing:
    """Damped resonances, each scaled to its gain at one frequency. Arrays are [disc]."""

    gain: FloatArray
    resonance_hz: FloatArray
    quality: FloatArray
    gain_at_hz: float

    @classmethod
    def draw(cls, rig: WaveRig, count: int, rng: np.random.Generator) -> "Ringing":
        assert rig.discs
        spans = rig.discs.gain, resonance_range_hz(rig), rig.discs.quality
        gain, resonance_hz, quality = (_log_uniform(span, (count,), rng) for span in spans)
        return cls(gain, resonance_hz, quality, rig.frequency_hz)

    @property
    def duration_s(self) -> float:
        return float((_DECAYS * self.quality / (np.pi * self.resonance_hz)).max())

    def responses(self, frequencies_hz: FloatArray) -> NDArray[np.complex128]:
        """H = 1 / (1 − (f / f0)² + i f / (f0 Q)), scaled. Shape [disc, frequency]."""
        ratio = np.append(self.gain_at_hz, frequencies_hz) / self.resonance_hz[:, None]
        response = 1 / (1 - ratio**2 + 1j * ratio / self.quality[:, None])
        return np.asarray(self.gain[:, None] * response[:, 1:] / np.abs(response[:, :1]))


def resonance_range_hz(rig: WaveRig) -> tuple[float, float]:
    assert rig.discs
    low, high = _RESONANCE
    return rig.discs.resonance_hz or (low * rig.frequency_hz, high * rig.frequency_hz)


def ring(rig: WaveRig, records: FloatArray, sources: list[int], rng: np.random.Generator) -> None:
    """Passes [record, shot, receiver, sample, component] through one set of discs, in place.

    A disc responds alike whether it sends or receives.
    """
    receivers, samples = len(rig.sensors_m), rig.record.samples
    ringing = Ringing.draw(rig, receivers + len(sources), rng)
    tail = min(round(ringing.duration_s * rig.record.sample_rate_hz), 8 * samples)
    length = fft.next_fast_len(samples + tail, real=True)
    responses = ringing.responses(fft.rfftfreq(length, 1 / rig.record.sample_rate_hz))
    hearing, sending = responses[:receivers], responses[receivers:]
    sending[[rig.sources[source].direction is not None for source in sources]] = 1
    if not rig.receivers.are_discs:
        hearing[:] = 1
    shot, receiver = np.nonzero(rig.driven)
    sending[shot] = hearing[receiver]
    paths = (sending[:, None] * hearing)[..., None].astype(np.complex64)
    for record in records:
        record[:] = fft.irfft(fft.rfft(record, length, -2) * paths, length, -2)[..., :samples, :]


def add_drive(rig: WaveRig, records: FloatArray, rng: np.random.Generator) -> None:
    """Puts the drive on the driven channels, and leaks it into the others, in place.

    The shape is as for `ring`, and the first record sets the scale.
    """
    records[:, rig.driven] = 0
    drive = np.abs(records[0]).max() * rig.burst[:, None] / np.abs(rig.burst).max()
    shape = (*rig.driven.shape, 1, len(rig.receivers.components))
    leaks = _log_uniform(_CROSSTALK, shape, rng) * rng.choice((-1, 1), shape)
    leaking = min(rig.crosstalk_samples, len(drive))
    records[..., :leaking, :] += leaks * drive[:leaking]
    records[:, rig.driven, : len(drive)] = _DRIVE * drive


def _log_uniform(
    span: tuple[float, float], shape: tuple[int, ...], rng: np.random.Generator
) -> FloatArray:
    return np.exp(rng.uniform(np.log(span[0]), np.log(span[1]), shape))
