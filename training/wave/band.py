"""Chooses the band of a record that networks read."""

import numpy as np
from scipy.signal import firwin

from app.inference.wave.band import Band
from app.rigs import WaveRig

# The lattice carries no useful shear wave shorter than about four particles.
_PARTICLES_A_WAVE_AT_NYQUIST = 3.85
_FILTER_BLOCKS = 16
# With this window the filter is 48 dB down by 84% of the new Nyquist frequency, which leaves the
# room that interpolating a baseline needs.
_CUTOFF_SHARE = 0.66
_WINDOW = ("kaiser", 4.5)


def band_of(rig: WaveRig) -> Band:
    spacing_m = np.sqrt(rig.specimen.region.area / rig.nodes)
    nyquist_hz = rig.material.s_speed_m_s / (_PARTICLES_A_WAVE_AT_NYQUIST * spacing_m)
    step = max(1, round(rig.record.sample_rate_hz / (2 * nyquist_hz)))
    step = min(step, max(1, rig.record.samples // (3 * _FILTER_BLOCKS)))
    low_pass = firwin(_FILTER_BLOCKS * step - 1, _CUTOFF_SHARE / step, window=_WINDOW)
    # Tapered to nothing at its ends, whose steps would let the lattice's ringing through.
    low_pass *= np.minimum(1, 4 * np.sin(np.linspace(0, np.pi, len(low_pass) + 2)[1:-1]))
    taps = step * np.diff(low_pass, prepend=0, append=0)
    return Band({"taps": taps.reshape(_FILTER_BLOCKS, step)})
