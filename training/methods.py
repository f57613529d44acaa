"""The parts in which training for waves and for ERT differ, chosen by the rig."""

from collections.abc import Mapping

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.inference.screening import BASELINE, SIMULATION
from app.inference.wave.paths import needs_baseline
from app.rigs import ErtRig, Rig
from training.batches import ScreenedBatches
from training.dataset import Samples
from training.ert import screening as ert_screening
from training.ert.batches import ErtBatches
from training.ert.drift import lose_electrodes
from training.networks.ert_net import ErtNet
from training.networks.layers import Network
from training.networks.wave_net import WaveNet
from training.networks.wave_path_net import WavePathNet
from training.wave import path_screening
from training.wave import screening as wave_screening
from training.wave.batches import WaveBatches
from training.wave.path_batches import PathBatches
from training.wave.variation import lose_receivers

Arrays = Mapping[str, FloatArray]


def screening_arrays(rig: Rig, samples: Samples) -> Arrays:
    if isinstance(rig, ErtRig):
        return ert_screening.screening_arrays(rig, samples)
    if needs_baseline(rig):
        return path_screening.screening_arrays(rig, samples)
    return wave_screening.screening_arrays(rig, samples)


def batches_of(rig: Rig, arrays: Arrays, samples: Samples) -> ScreenedBatches:
    if isinstance(rig, ErtRig):
        return ErtBatches(rig, arrays, samples)
    return (PathBatches if needs_baseline(rig) else WaveBatches)(rig, arrays, samples)


def network_for(rig: Rig, arrays: Arrays) -> Network:
    if isinstance(rig, ErtRig):
        return ErtNet(rig, arrays)
    return (WavePathNet if needs_baseline(rig) else WaveNet)(rig, arrays)


def references(rig: Rig) -> tuple[str, ...]:
    """What a measurement can be compared with."""
    return (BASELINE,) if isinstance(rig, ErtRig) or needs_baseline(rig) else (SIMULATION, BASELINE)


def lose_sensors(rig: Rig, count: int, rng: np.random.Generator) -> BoolArray:
    """Which sensors are alive after losing so many."""
    if isinstance(rig, ErtRig):
        return lose_electrodes(rig, count, rng)
    return lose_receivers(rig, count, rng)
