"""The parts in which training for waves and for ERT differ, chosen by the rig."""

from collections.abc import Mapping

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.inference.screening import BASELINE, SIMULATION
from app.rigs import ErtRig, Rig
from training.batches import ScreenedBatches
from training.dataset import Samples
from training.ert import screening as ert_screening
from training.ert.batches import ErtBatches
from training.ert.drift import lose_electrodes
from training.networks.ert_net import ErtNet
from training.networks.layers import Network
from training.networks.wave_net import WaveNet
from training.wave import screening as wave_screening
from training.wave.batches import WaveBatches
from training.wave.variation import lose_receivers

Arrays = Mapping[str, FloatArray]


def screening_arrays(rig: Rig, samples: Samples) -> Arrays:
    if isinstance(rig, ErtRig):
        return ert_screening.screening_arrays(rig, samples)
    return wave_screening.screening_arrays(rig, samples)


def batches_of(rig: Rig, arrays: Arrays, samples: Samples) -> ScreenedBatches:
    if isinstance(rig, ErtRig):
        return ErtBatches(rig, arrays, samples)
    return WaveBatches(rig, arrays, samples)


def network_for(rig: Rig, arrays: Arrays) -> Network:
    return ErtNet(rig, arrays) if isinstance(rig, ErtRig) else WaveNet(rig, arrays)


def references(rig: Rig) -> tuple[str, ...]:
    """What a measurement can be compared with."""
    return (BASELINE,) if isinstance(rig, ErtRig) else (SIMULATION, BASELINE)


def lose_sensors(rig: Rig, count: int, rng: np.random.Generator) -> BoolArray:
    """Which sensors are alive after losing so many."""
    if isinstance(rig, ErtRig):
        return lose_electrodes(rig, count, rng)
    return lose_receivers(rig, count, rng)
