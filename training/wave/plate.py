"""One specimen of a rig: a lattice with its springs, masses, supports and sensors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import FloatArray
from app.rigs import WaveRig
from training.damage import Damage
from training.wave.calibration import MAX_JITTER, calibrated_springs, tuned_springs
from training.wave.cutting import Cut, cut_lattice
from training.wave.edges import Supports
from training.wave.lattice import Lattice, draw_lattice
from training.wave.springs import Springs
from training.wave.transducers import Couplings, Transducers

_MIN_JITTER = 0.03
# A burst runs for tens of wavelengths, over which more disorder would scatter it as no plate does.
_MAX_BURST_JITTER = 0.08


@dataclass(frozen=True)
class Setup:
    """A plate with one damage, and its transducers."""

    cut: Cut
    sources: Couplings
    receivers: Couplings


@dataclass(frozen=True)
class LatticePlate:
    rig: WaveRig
    springs: Springs

    @property
    def lattice(self) -> Lattice:
        return self.springs.lattice

    @property
    def density_kg_m2(self) -> float:
        return self.rig.material.density_kg_m3 * self.rig.material.thickness_m

    @cached_property
    def mass_kg(self) -> FloatArray:
        """Each particle's Voronoi cell."""
        return self.density_kg_m2 * self.lattice.cell_area_m2

    @cached_property
    def supports(self) -> Supports:
        return Supports(self.rig, self.lattice)

    @cached_property
    def _transducers(self) -> Transducers:
        return Transducers(self.rig, self.lattice)

    def cut(self, damage: Damage) -> Cut:
        return cut_lattice(self.lattice, self.rig.specimen, damage)

    def setup(self, damage: Damage) -> Setup:
        cut = self.cut(damage)
        return Setup(cut, *self._transducers.couplings(cut))


def build_plate(
    rig: WaveRig, rng: np.random.Generator, jitter: float = _MIN_JITTER, speed_ratio: float = 1.0
) -> LatticePlate:
    """A new lattice of the given disorder, with speeds `speed_ratio` times the material's."""
    if not 0 <= jitter <= MAX_JITTER:
        raise ValueError(f"jitter: expected 0 to {MAX_JITTER} spacings, got {jitter}")
    ends_m = np.reshape(sum(rig.edges.stretches_m.values(), ()), (-1, 2))
    lattice = draw_lattice(rig.specimen.region, rig.nodes, jitter, rng, ends_m)
    springs = calibrated_springs(lattice, rig.material, speed_ratio)
    if rig.spectrum:
        springs = tuned_springs(springs, rig.material, rig.spectrum.centre_hz / speed_ratio)
    return LatticePlate(rig, springs)


def draw_plate(rig: WaveRig, rng: np.random.Generator) -> LatticePlate:
    """A plate for training: mostly near regular, at times clearly random, at any allowed speed."""
    most = _MAX_BURST_JITTER if rig.spectrum else MAX_JITTER
    jitter = _MIN_JITTER + (most - _MIN_JITTER) * rng.random() ** 2
    speed_ratio = 1 + rig.material.speed_variation * rng.uniform(-1, 1)
    return build_plate(rig, rng, jitter, speed_ratio)
