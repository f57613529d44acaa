"""Wave records for the data sets."""

from collections.abc import Sequence

import numpy as np

from app.rigs import WaveRig
from training.damage import Damage
from training.simulator import Simulated
from training.wave.explicit import ExplicitSolver
from training.wave.lanes import LANES
from training.wave.plate import draw_plate


class WaveSimulator:
    # With the baseline, these fill a vector.
    samples_per_specimen = LANES - 1

    def __init__(self, rig: WaveRig) -> None:
        self._rig = rig

    def measure(self, damages: Sequence[Damage], rng: np.random.Generator) -> Simulated:
        """Draws a plate and one of the sources. Displacements are float32, in metres."""
        source = int(rng.integers(len(self._rig.sources)))
        solver = ExplicitSolver(draw_plate(self._rig, rng))
        records_m = solver.records([Damage(), *damages], source)
        return Simulated(records_m[0], records_m[1:])
