"""Finds the wave speed, the damping and the source of a real record."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize, minimize_scalar

from app.arrays import FloatArray
from training.check.wave_filters import Filtered
from training.check.wave_traces import SPEED_RATIOS, Medium, Passband, Responses, Traces

_SEARCH_CHANNELS = 128
_REFINING_SHOTS = 12
_MOST_REFINEMENTS = 30
# The trigger may be out by this share of the compared time.
_DELAY_SHARE = 0.12
# Damping is sought within this many decays over the compared time.
_MOST_DECAYS = 8.0
_SMOOTHING_CYCLES = 2.0
# Damping shows where a channel lasts this many times as long as the waveform.
_ECHOING = 2.5


def search(responses: Responses, measured: Traces) -> tuple[Medium, float]:
    """The speed and delay at which the channels correlate best, and that correlation squared.

    Each channel may have any gain and phase, so a few wrong leads only lower the peak.
    """
    band = responses.band
    channels = np.argwhere(measured.values.any(axis=-1))
    shots, leads = channels[:: -(-len(channels) // _SEARCH_CHANNELS)].T
    some = replace(responses, values=responses.values[shots, leads][None])
    length = fft.next_fast_len(2 * len(band.times_s))
    rows = np.zeros((len(shots), len(band.times_s)))
    rows[:, measured.live] = _unit(measured.values[shots, leads])
    spectra = fft.rfft(rows, length)
    reach = round(_DELAY_SHARE * len(band.times_s))
    lags = np.arange(-reach, reach + 1)

    def scores(medium: Medium) -> FloatArray:
        simulated = fft.rfft(_unit(some.traces(medium)[0] * measured.live), length)
        analytic = fft.ifft(2 * spectra * simulated.conj(), length)[:, lags]
        return np.asarray((np.abs(analytic) ** 2).mean(axis=0))

    slowest, fastest = np.log(SPEED_RATIOS)
    ratios = np.exp(np.arange(slowest, fastest, _speed_step(band)))
    media = [Medium(float(ratio), band.rig.material.damping_per_s) for ratio in ratios]
    table = np.array([scores(medium) for medium in media])
    best, lag = np.unravel_index(table.argmax(), table.shape)
    return replace(media[best], delay_s=lags[lag] * band.step_s), float(table.max())


def refine(responses: Responses, measured: Traces, medium: Medium) -> Medium:
    """The damping, then the speed that leaves the least misfit, then the damping again."""
    band, stride = responses.band, -(-len(measured.values) // _REFINING_SHOTS)
    shots = np.flatnonzero(measured.values.any(axis=(1, 2)))[::stride]
    some = replace(responses, values=responses.values[shots])
    traces = Traces(measured.values[shots], measured.valid[shots], measured.live)

    def fitted(medium: Medium) -> Filtered:
        return Filtered.fit(band, some.traces(medium), traces)

    def damped(medium: Medium) -> Medium:
        if not has_echoes(some):
            return medium
        damping_per_s = medium.damping_per_s + _further_damping_per_s(band, fitted(medium))
        return replace(medium, damping_per_s=max(damping_per_s, 0.0))

    def misfit(ratio: FloatArray) -> float:
        return fitted(replace(medium, speed_ratio=float(ratio[0]))).misfit

    medium, step = damped(medium), _speed_step(band)
    start = np.array([[0], [step if medium.speed_ratio < 1 else -step]]) + medium.speed_ratio
    options: Any = {"initial_simplex": start, "xatol": step / 20, "maxfev": _MOST_REFINEMENTS}
    found = minimize(
        misfit,
        [medium.speed_ratio],
        method="Nelder-Mead",
        bounds=[SPEED_RATIOS],
        options=options,
    )
    return damped(replace(medium, speed_ratio=float(found.x[0])))


def has_echoes(responses: Responses) -> bool:
    """Whether channels last long enough to show their damping, which absorbing edges prevent."""
    band = responses.band

    def duration_s(traces: FloatArray) -> FloatArray:
        shares = _unit(traces[traces.any(axis=-1)]) ** 2
        return np.asarray(np.sqrt(shares @ band.times_s**2 - (shares @ band.times_s) ** 2))

    burst_s = max(duration_s(band.burst_at(band.times_s[None]))[0], 1 / (2 * band.peak_hz))
    return bool(np.median(duration_s(responses.traces(Medium(1.0, 0.0)))) > _ECHOING * burst_s)


def _further_damping_per_s(band: Passband, fit: Filtered) -> float:
    """From the envelopes. A fit of waveforms would take their drift out of step for damping."""
    times_s = band.times_s[fit.measured.live]
    width = round(_SMOOTHING_CYCLES / (band.peak_hz * band.step_s))
    # A channel that the simulation doesn't explain has no say.
    weights = (fit.values**2).sum(axis=-1, keepdims=True)

    def envelope(values: FloatArray) -> FloatArray:
        power = (weights * _unit(values) ** 2).sum(axis=(0, 1))
        return _unit(np.sqrt(uniform_filter1d(power, width).clip(0)))

    measured = envelope(fit.measured.values)

    def unlikeness(decays: float) -> float:
        return -float(measured @ envelope(fit.values * np.exp(-decays * times_s / times_s[-1])))

    found = minimize_scalar(unlikeness, bounds=(-_MOST_DECAYS, _MOST_DECAYS))
    return float(found.x / times_s[-1])


def _speed_step(band: Passband) -> float:
    """The change of speed that moves the last echo by half a radian."""
    return float(0.5 / (2 * np.pi * band.peak_hz * band.times_s[-1]))


def _unit(rows: FloatArray) -> FloatArray:
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.where(norms, norms, 1))
