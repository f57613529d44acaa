"""The classical methods, as maps that can be scored like a network's. Each has a peak of 1."""

from collections.abc import Sequence

import numpy as np

from app.arrays import FloatArray
from app.rigs import ErtRig, WaveRig
from training.ert.difference_imaging import imaging_matrix
from training.papers.comparison import Method
from training.scoring.trials import Case
from training.wave.delay_and_sum import DelayAndSum


def delay_and_sum(rig: WaveRig) -> Method:
    """It needs each case's baseline, which the paper's network does without."""
    imaging = DelayAndSum(rig)

    def maps(chunk: Sequence[Case]) -> FloatArray:
        records = np.stack([case.values for case in chunk])
        return imaging.images(records, np.stack([case.baseline.values for case in chunk]))[:, None]

    return maps


def linear_imaging(rig: ErtRig, regularisation: float) -> Method:
    """A fall in conductance is a crack or a void, and a rise is a wet patch."""
    matrix = imaging_matrix(rig, regularisation).astype(np.float32)

    def maps(chunk: Sequence[Case]) -> FloatArray:
        change_s = np.tensordot(np.stack([case.values for case in chunk]), matrix, (1, 2))
        layers = np.stack([-change_s, change_s], axis=1)[:, : rig.map_layers].clip(0)
        peak = layers.max(axis=(1, 2, 3), keepdims=True)
        return np.asarray(np.divide(layers, peak, out=layers, where=peak > 0))

    return maps
