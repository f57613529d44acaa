"""Fits what a rig leaves open: a short filter for each shot, and one for each lead.

A measured channel is its shot's filter, times its lead's, times the simulated channel. The filters
take up gain, sign, ringing and a late trigger.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.arrays import FloatArray
from training.check.wave_traces import Passband, Traces
from training.wave.discs import resonance_range_hz

_SWEEPS = 4
_RIDGE = 1e-6
# In the passband's steps.
_POINT_SOURCE_LAGS = range(-2, 3)
_DISC_LEAD_STEPS = 3
_MOST_RINGING_STEPS = 16


@dataclass(frozen=True)
class Side:
    """The leads with the shots' filters held, or the shots with the leads' held.

    Arrays are [other, this, ...], where `this` counts the side being fitted.
    """

    simulated: FloatArray
    """With the other side's filters applied."""
    measured: Traces
    lags: range

    @cached_property
    def _delayed(self) -> FloatArray:
        return _delayed(self.simulated, self.lags)[:, :, self.measured.live]

    def filters(self) -> FloatArray:
        """By least squares, [this, lag]."""
        delayed, measured = self._delayed, self.measured
        grams = (delayed.mT @ delayed * measured.valid[..., None, None]).sum(axis=0)
        return _solve(grams, (measured.values[..., None, :] @ delayed).sum(axis=(0, 2)))

    def explained(self) -> FloatArray:
        """The share of each measured one's energy that each simulated one can be filtered into."""
        delayed, measured = self._delayed, self.measured
        grams = np.tensordot(measured.valid, delayed.mT @ delayed, (0, 0))
        products = np.tensordot(measured.values, delayed, ((0, 2), (0, 2)))
        energy = (measured.values**2).sum(axis=(0, 2))[:, None]
        return np.asarray(
            np.vecdot(_solve(grams, products), products) / np.where(energy, energy, 1)
        )


@dataclass(frozen=True)
class Filtered:
    """A simulation fitted to a measurement."""

    leads: Side
    shots: Side
    of_leads: FloatArray
    of_shots: FloatArray

    @classmethod
    def fit(cls, band: Passband, simulated: FloatArray, measured: Traces) -> "Filtered":
        """By alternating least squares."""
        rig = band.rig
        lead_lags = _disc_lags(band) if rig.receivers.are_discs else range(1)
        are_forces = all(source.direction for source in rig.sources)
        shot_lags = _POINT_SOURCE_LAGS if are_forces else _disc_lags(band)
        by_shot = Traces(measured.values.swapaxes(0, 1), measured.valid.T, measured.live)
        leads = Side(simulated, measured, lead_lags)
        for _ in range(_SWEEPS):
            of_leads = leads.filters()
            heard = _apply(simulated, of_leads, lead_lags)
            shots = Side(heard.swapaxes(0, 1), by_shot, shot_lags)
            of_shots = shots.filters()
            sent = _apply(simulated.swapaxes(0, 1), of_shots, shot_lags)
            leads = Side(sent.swapaxes(0, 1), measured, lead_lags)
        return cls(leads, shots, leads.filters(), of_shots)

    @property
    def measured(self) -> Traces:
        return self.leads.measured

    @cached_property
    def values(self) -> FloatArray:
        """In the shape of the measured ones."""
        values = _apply(self.leads.simulated, self.of_leads, self.leads.lags)
        return np.asarray(values[..., self.measured.live] * self.measured.valid[..., None])

    @property
    def misfit(self) -> float:
        measured = self.measured.values
        return float(np.linalg.norm(measured - self.values) / np.linalg.norm(measured))


def responses_at(filters: FloatArray, lags: range, cycles_a_step: float) -> NDArray[np.complex128]:
    """Each filter's gain and phase at one frequency."""
    return np.asarray(filters @ np.exp(-2j * np.pi * cycles_a_step * np.array(lags)))


def _disc_lags(band: Passband) -> range:
    """Long enough for the slowest ringing that the rig allows to die to a seventh."""
    assert band.rig.discs
    ringing_s = 2 * band.rig.discs.quality[1] / (np.pi * resonance_range_hz(band.rig)[0])
    steps = np.clip(ceil(ringing_s / band.step_s), _DISC_LEAD_STEPS, _MOST_RINGING_STEPS)
    return range(-_DISC_LEAD_STEPS, int(steps) + 1)


def _delayed(traces: FloatArray, lags: range) -> FloatArray:
    """Adds a last axis: the traces later by each of the lags."""
    padded = np.pad(traces, ((0, 0), (0, 0), (lags[-1], -lags[0])))
    return sliding_window_view(padded, len(lags), axis=-1)[..., ::-1]


def _apply(traces: FloatArray, filters: FloatArray, lags: range) -> FloatArray:
    return np.asarray(np.einsum("abtk,bk->abt", _delayed(traces, lags), filters))


def _solve(grams: FloatArray, products: FloatArray) -> FloatArray:
    """The ridge holds down the filters outside the band, where nothing determines them."""
    size = np.trace(grams, axis1=-2, axis2=-1)[..., None, None]
    ridge = np.where(size, _RIDGE * size, 1) * np.eye(grams.shape[-1])
    return np.linalg.solve(grams + ridge, products[..., None])[..., 0]
