"""Wave records for the data sets."""

from collections.abc import Sequence
from math import prod

import numpy as np

from app.rigs import WaveRig
from training.damage import Damage
from training.simulator import Simulated
from training.wave.discs import add_drive, ring
from training.wave.explicit import ExplicitSolver
from training.wave.lanes import LANES
from training.wave.plate import draw_plate

_MOST_VALUES = 2**26


class WaveSimulator:
    # With the baseline, these fill a vector.
    samples_per_specimen = LANES - 1

    def __init__(self, rig: WaveRig) -> None:
        self._rig = rig
        self.samples_per_specimen = min(LANES, _MOST_VALUES // prod(rig.measurement_shape)) - 1

    def measure(self, damages: Sequence[Damage], rng: np.random.Generator) -> Simulated:
        """Draws a plate, its discs, and for a single shot the source.

        Signals are float32: displacements in metres, or strains.
        """
        rig = self._rig
        sources = list(range(rig.shots)) if rig.shots > 1 else [int(rng.integers(len(rig.sources)))]
        records = ExplicitSolver(draw_plate(rig, rng)).shots([Damage(), *damages], sources)
        if rig.discs:
            ring(rig, records, sources, rng)
        if not rig.usable.all():
            add_drive(rig, records, rng)
        records = records.reshape(-1, *rig.measurement_shape)
        return Simulated(records[0], records[1:])
