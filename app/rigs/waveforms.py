"""What a wave rig's sources send, and the frequencies in it."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from app.arrays import FloatArray
from app.rigs.fields import Number, Positive, Table

# A waveform with this share of its spectrum's peak at 0 Hz is a pulse, and has no band of its own.
_PULSE_SHARE = 0.25
_ENERGY_SHARES = (0.01, 0.5, 0.99)


class Impulse(Table):
    """A force one sample long, at t = 0."""

    kind: Literal["impulse"] = "impulse"

    def at_rate(self, sample_rate_hz: float) -> FloatArray:
        return np.ones(1)


class ToneBurst(Table):
    """A sine in a Hann window, starting at t = 0."""

    kind: Literal["tone_burst"]
    frequency_hz: Positive
    cycles: Annotated[Number, Field(ge=1, le=100)] = 5.0

    def at_rate(self, sample_rate_hz: float) -> FloatArray:
        turns = np.arange(0, self.cycles, self.frequency_hz / sample_rate_hz)
        return np.asarray(np.sin(2 * np.pi * turns) * np.sin(np.pi * turns / self.cycles) ** 2)


class SampledWaveform(Table):
    """Any force, from t = 0, at the record's sample rate."""

    kind: Literal["sampled"]
    values: Annotated[tuple[Number, ...], Field(min_length=1)]

    def at_rate(self, sample_rate_hz: float) -> FloatArray:
        return np.trim_zeros(np.array(self.values), "b")


Waveform: TypeAlias = Annotated[Impulse | ToneBurst | SampledWaveform, Field(discriminator="kind")]


@dataclass(frozen=True)
class Spectrum:
    """1%, half and 99% of a burst's energy lie below these."""

    low_hz: float
    centre_hz: float
    high_hz: float


def spectrum_of(waveform: Waveform, sample_rate_hz: float) -> Spectrum | None:
    """None for a pulse, which holds every frequency from 0 up."""
    if isinstance(waveform, ToneBurst):
        sample_rate_hz = 16 * waveform.frequency_hz  # The record's own rate may be too low.
    values = waveform.at_rate(sample_rate_hz)
    length = 64 * max(len(values), 64)
    amplitude = np.abs(np.fft.rfft(values, length))
    if amplitude[0] >= _PULSE_SHARE * amplitude.max():
        return None
    energy = np.cumsum((amplitude / amplitude.max()) ** 2)
    frequencies_hz = np.fft.rfftfreq(length, 1 / sample_rate_hz)
    low_hz, centre_hz, high_hz = np.interp(_ENERGY_SHARES, energy / energy[-1], frequencies_hz)
    if isinstance(waveform, ToneBurst):
        centre_hz = waveform.frequency_hz
    return Spectrum(float(low_hz), float(centre_hz), float(high_hz))
