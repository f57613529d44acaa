"""What the data sets need of a method's simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np

from app.arrays import FloatArray
from app.rigs import ErtRig, Rig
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


class Stream(IntEnum):
    """Each use of specimens draws from its own stream of a seed, so no two share one."""

    TRAINING = 0
    CALIBRATION = 1
    DETECTION = 2
    TEST = 3
    PAPERS = 4

    def generator(self, seed: int, index: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value, index])


def simulator_for(rig: Rig) -> Simulator:
    # Imported here because both import this module, and each brings its own compiled kernels.
    if isinstance(rig, ErtRig):
        from training.ert.simulator import ErtSimulator

        return ErtSimulator(rig)
    from training.wave.simulator import WaveSimulator

    return WaveSimulator(rig)
