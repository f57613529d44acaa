"""What the data sets need of a method's simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.arrays import FloatArray
from training.damage import Damage


@dataclass(frozen=True)
class Simulated:
    """Noise-free data of one specimen. The last axes are the rig's `measurement_shape`."""

    baseline: FloatArray
    """The intact specimen's voltages, or its signals from the same source."""
    measurements: FloatArray
    """[damage, ...]: difference voltages in volts, or signals."""


class Simulator(Protocol):
    """Made once a process from a rig, so its constructor may do slow, seedless preparation."""

    samples_per_specimen: int

    def measure(self, damages: Sequence[Damage], rng: np.random.Generator) -> Simulated:
        """Draws a new specimen, and measures it with each damage in turn.

        There are at most `samples_per_specimen` damages. A damage's result doesn't depend on
        those after it.
        """
        ...
