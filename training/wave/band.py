"""Chooses the band of a record that networks read."""

from functools import cache

import numpy as np
from scipy.signal import firwin, hilbert

from app.arrays import FloatArray
from app.inference.wave.band import Band
from app.inference.wave.channels import without_crosstalk
from app.inference.wave.paths import Paths
from app.rigs import WaveRig

# The lattice carries no useful shear wave shorter than about four particles.
_PARTICLES_A_WAVE_AT_NYQUIST = 3.85
_FILTER_BLOCKS = 16
# With this window the filter is 48 dB down by 84% of the new Nyquist frequency, which leaves the
# room that interpolating a baseline needs.
_CUTOFF_SHARE = 0.66
_WINDOW = ("kaiser", 4.5)
# A burst's highest frequency over the new Nyquist, and the lower cut-off over its lowest.
_BURST_SHARE = 0.62
_BELOW_BURST_SHARE = 0.5
# In diagonals of the specimen: there and back, with room for a way round a hole.
_LONGEST_WAY = 2.2


def band_of(rig: WaveRig) -> Band:
    """A pulse's velocity, up to what the lattice carries. Of a burst, its own band."""
    rate_hz, most_step = rig.record.sample_rate_hz, rig.record.samples // (3 * _FILTER_BLOCKS)
    if rig.spectrum:
        step = max(1, min(int(_BURST_SHARE * rate_hz / (2 * rig.spectrum.high_hz)), most_step))
        below = _low_pass(step, _BELOW_BURST_SHARE * rig.spectrum.low_hz * 2 / rate_hz)
        within = _low_pass(step, _CUTOFF_SHARE / step)
        taps = np.append(within / within.sum() - below / below.sum(), 0)
    else:
        spacing_m = np.sqrt(rig.specimen.region.area / rig.nodes)
        nyquist_hz = rig.material.s_speed_m_s / (_PARTICLES_A_WAVE_AT_NYQUIST * spacing_m)
        step = max(1, min(round(rate_hz / (2 * nyquist_hz)), most_step))
        taps = step * np.diff(_low_pass(step, _CUTOFF_SHARE / step), prepend=0, append=0)
    return Band({"taps": taps.reshape(_FILTER_BLOCKS, step)})


def _low_pass(step: int, share_of_nyquist: float) -> FloatArray:
    taps = firwin(_FILTER_BLOCKS * step - 1, share_of_nyquist, window=_WINDOW)
    # Tapered to nothing at its ends, whose steps would let the lattice's ringing through.
    taper = np.minimum(1, 4 * np.sin(np.linspace(0, np.pi, len(taps) + 2)[1:-1]))
    return np.asarray(taps * taper)


@cache
def quadrature(times: int) -> FloatArray:
    """The matrix [time, time] that delays each frequency of a signal by a quarter of its cycle."""
    return np.asarray(hilbert(np.eye(times), 2 * times).imag[:, :times], np.float32)


def ticks_of(rig: WaveRig, band: Band, time_s: FloatArray) -> FloatArray:
    """Where in the band's signals the record's times come out."""
    return np.asarray(time_s * rig.record.sample_rate_hz / band.step + len(band.taps) / 2 - 1)


def pulse_ticks(rig: WaveRig, band: Band) -> float:
    """About how long one arrival lasts in the band's signals."""
    return len(rig.burst) / band.step + len(band.taps) / 3


def path_signals(rig: WaveRig, measurements: FloatArray) -> FloatArray:
    """What a rig that needs a baseline uses, [batch, shot, receiver, component, time].

    The record is cut off once the echo from the farthest corner has passed.
    """
    band, paths = band_of(rig), Paths(rig)
    longest_s = _LONGEST_WAY * np.hypot(*rig.specimen.extent_m) / rig.material.p_speed_m_s
    times = int(ticks_of(rig, band, longest_s) + 2 * pulse_ticks(rig, band))
    usable = without_crosstalk(rig, measurements)[..., : times * band.step, :]
    return np.asarray(paths.take(band.reduce(usable)) * ~paths.driven[..., None, None])
