"""One specimen of a rig: a lattice with its springs, masses, supports and sensors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from app.arrays import BoolArray, FloatArray
from app.rigs import WaveRig
from training.damage import Damage
from training.wave.calibration import MAX_JITTER, calibrated_springs
from training.wave.cutting import Cut, cut_lattice
from training.wave.lattice import Lattice, draw_lattice
from training.wave.probes import Probes, Stencils
from training.wave.springs import Springs

_MIN_JITTER = 0.03


@dataclass(frozen=True)
class Shot:
    """A plate with one damage, and its sensors."""

    cut: Cut
    source: Stencils
    direction: FloatArray
    """The force's unit vector."""
    receivers: Stencils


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
    def clamped(self) -> BoolArray:
        """Shape [node]."""
        clamped = self.lattice.on_edge.copy()
        clamps = shapely.MultiLineString(self.rig.edges.clamped_m)
        points = shapely.points(self.lattice.nodes_m[clamped])
        clamped[clamped] = shapely.dwithin(clamps, points, self.rig.specimen.edge_tolerance_m)
        return clamped

    @cached_property
    def _probes(self) -> Probes:
        """The sources, then the receivers."""
        points_m = np.vstack([[s.position_m for s in self.rig.sources], self.rig.sensors_m])
        return Probes(self.lattice, self.rig.specimen, points_m)

    def cut(self, damage: Damage) -> Cut:
        return cut_lattice(self.lattice, self.rig.specimen, damage)

    def shot(self, damage: Damage, source: int) -> Shot:
        """`source` indexes the rig's sources."""
        cut = self.cut(damage)
        stencils = self._probes.stencils(cut)
        pushed, heard = (
            Stencils(stencils.nodes[part], stencils.weights[part])
            for part in ([source], np.s_[len(self.rig.sources) :])
        )
        direction = np.array(self.rig.sources[source].direction)
        return Shot(cut, pushed, direction / np.linalg.norm(direction), heard)


def build_plate(
    rig: WaveRig, rng: np.random.Generator, jitter: float = _MIN_JITTER, speed_ratio: float = 1.0
) -> LatticePlate:
    """A new lattice of the given disorder, with speeds `speed_ratio` times the material's."""
    if not 0 <= jitter <= MAX_JITTER:
        raise ValueError(f"jitter: expected 0 to {MAX_JITTER} spacings, got {jitter}")
    clamp_ends_m = np.reshape(rig.edges.clamped_m, (-1, 2))
    lattice = draw_lattice(rig.specimen.region, rig.nodes, jitter, rng, clamp_ends_m)
    return LatticePlate(rig, calibrated_springs(lattice, rig.material, speed_ratio))


def draw_plate(rig: WaveRig, rng: np.random.Generator) -> LatticePlate:
    """A plate for training: mostly near regular, at times clearly random, at any allowed speed."""
    jitter = _MIN_JITTER + (MAX_JITTER - _MIN_JITTER) * rng.random() ** 2
    speed_ratio = 1 + rig.material.speed_variation * rng.uniform(-1, 1)
    return build_plate(rig, rng, jitter, speed_ratio)
