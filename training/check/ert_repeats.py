"""Noise and drift, from repeated measurements of an intact sheet."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.arrays import BoolArray, FloatArray
from training.check.report import Fault

# A lead is noisy if its readings scatter this many times as much as the usual lead's.
_NOISY = 5


@dataclass(frozen=True)
class Repeats:
    """Repeats, explained as their mean with another conductance and other contacts, plus noise."""

    conductance: FloatArray
    """Shape [repeat]: relative to the mean."""
    contacts: FloatArray
    """Shape [repeat, contact]: each resistance's change from its mean, over it."""
    contact_noise: FloatArray
    """Shape [contact]: the variance that noise alone gives those."""
    left: FloatArray
    """Shape [repeat, reading]: what those leave, over the rms voltage, as large as the noise."""

    @classmethod
    def of(cls, voltages_v: FloatArray, contacts_v: FloatArray) -> "Repeats":
        """From [repeat, reading] voltages, and the [contact, reading] drops across contacts."""
        mean_v = voltages_v.mean(axis=0)
        rms_v = np.sqrt(np.mean(mean_v**2))
        terms = np.vstack([mean_v - contacts_v.sum(axis=0), contacts_v]) / rms_v
        changes, inverse = (voltages_v - mean_v) / rms_v, np.linalg.pinv(terms)
        amounts = changes @ inverse
        spare = max(len(mean_v) - len(terms), 1)
        left = (changes - amounts @ terms) * np.sqrt(len(mean_v) / spare)
        noise = left.var(axis=0, ddof=1).mean() * np.sum(inverse[:, 1:] ** 2, axis=0)
        return cls(1 / (1 + amounts[:, 0]), amounts[:, 1:], noise, left)

    @property
    def step_noise(self) -> float:
        """The rms difference between consecutive repeats, over the rms voltage."""
        return float(np.sqrt(np.mean(np.diff(self.left, axis=0) ** 2)))

    @property
    def difference_noise(self) -> float:
        """The same between any two repeats, which slow drift adds to."""
        return float(np.sqrt(2 * self.left.var(axis=0, ddof=1).mean()))

    @property
    def contact_drift(self) -> float | None:
        """The relative standard deviation of a contact between two repeats, where it shows."""
        # A contact so good that noise would move it by a tenth tells nothing.
        clear = self.contact_noise < 0.1**2
        if not clear.any():
            return None
        variance = (self.contacts.var(axis=0, ddof=1) - self.contact_noise)[clear].mean()
        return float(np.sqrt(2 * max(variance, 0)))


def trend(values: FloatArray) -> FloatArray:
    """A straight line's change from the first repeat to the last, along the first axis."""
    return np.asarray(np.polyfit(np.linspace(0, 1, len(values)), values, 1)[0])


def noisy_leads(voltages_v: FloatArray, touches: BoolArray, floor_v: FloatArray) -> Iterator[Fault]:
    """From [repeat, reading] voltages, and the [electrode, reading] readings that each is in."""
    mean_v = np.median(voltages_v, axis=0)
    gains = np.median(voltages_v / np.where(mean_v, mean_v, 1), axis=1, keepdims=True)
    scatter_v = (voltages_v - gains * mean_v).std(axis=0)
    measured = np.flatnonzero(touches.any(axis=1))
    # An instrument's noise may be even, or grow with the reading. A lead must stand out both ways.
    excesses = []
    for scatter in (scatter_v, scatter_v / (np.abs(mean_v) + floor_v)):
        medians = np.array([np.median(scatter[touches[electrode]]) for electrode in measured])
        excesses.append(medians / (np.median(medians) or np.inf))
    for electrode, excess in zip(measured.tolist(), np.min(excesses, axis=0), strict=True):
        if excess > _NOISY:
            text = f"Electrode {electrode + 1} is {excess:.0f} times as noisy as the others"
            yield Fault("other", (electrode + 1,), f"{text}: its lead or its contact is loose.")
