"""How sources push on a lattice's particles, and how receivers read them.

A point acts where it is. A bonded disc acts radially on points round its rim (the pin-force
model): it pushes with 1 N in all, and reads the mean of εxx + εyy beneath it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse

from app.arrays import FloatArray, IntArray
from app.rigs import WaveRig
from app.rigs.wave import Source
from training.wave.cutting import Cut
from training.wave.lattice import Lattice
from training.wave.probes import Probes

_FEWEST_RIM_POINTS = 8
# In spacings. Across a smaller rim, the difference in motion would be mostly interpolation error.
_SMALLEST_RADIUS = 0.5


@dataclass(frozen=True)
class Couplings:
    """Each transducer's weight on each axis of some particles, which may repeat."""

    nodes: IntArray
    """Shape [transducer, term]."""
    weights: FloatArray
    """Shape [transducer, term, (x, y)]."""

    def matrix(self, nodes: int) -> sparse.csr_array:
        """Shape [transducer × (x, y), node × (x, y)]. The axes don't mix."""
        rows = 2 * np.arange(len(self.nodes))[:, None, None] + np.arange(2)
        places = np.broadcast_arrays(rows, 2 * self.nodes[..., None] + np.arange(2))
        return sparse.csr_array(
            (self.weights.ravel(), (places[0].ravel(), places[1].ravel())),
            shape=(2 * len(self.nodes), 2 * nodes),
        )


@dataclass(frozen=True)
class _Feet:
    """The points on which transducers act, and their weights. [transducer, point, (x, y)]"""

    points_m: FloatArray
    weights: FloatArray

    def couplings(self, nodes: IntArray, shares: FloatArray) -> Couplings:
        """From the points' stencils, each [transducer × point, neighbour]."""
        count = len(self.weights)
        weights = self.weights.reshape(-1, 1, 2) * shares[..., None]
        return Couplings(nodes.reshape(count, -1), weights.reshape(count, -1, 2))


@dataclass(frozen=True)
class Transducers:
    rig: WaveRig
    lattice: Lattice

    def couplings(self, cut: Cut) -> tuple[Couplings, Couplings]:
        """The sources' and the receivers', on what is left of the lattice."""
        stencils, split = self._probes.stencils(cut), self._sources.weights.size // 2
        return (
            self._sources.couplings(stencils.nodes[:split], stencils.weights[:split]),
            self._receivers.couplings(stencils.nodes[split:], stencils.weights[split:]),
        )

    @cached_property
    def _probes(self) -> Probes:
        points_m = [feet.points_m.reshape(-1, 2) for feet in (self._sources, self._receivers)]
        return Probes(self.lattice, self.rig.specimen, np.vstack(points_m))

    @cached_property
    def _sources(self) -> _Feet:
        points = 1 if all(source.direction for source in self.rig.sources) else len(self._normals)
        return _Feet(*np.stack([self._push(source, points) for source in self.rig.sources], 1))

    @cached_property
    def _receivers(self) -> _Feet:
        centres_m = self.rig.sensors_m
        if not self.rig.receivers.are_discs:
            return _Feet(centres_m[:, None], np.ones((len(centres_m), 1, 2)))
        points_m, weights = np.stack([self._rim(centre_m) for centre_m in centres_m], 1)
        return _Feet(points_m, 2 / self._radius_m * weights)

    def _push(self, source: Source, points: int) -> tuple[FloatArray, FloatArray]:
        """Among discs, a point force is shared by as many points as theirs, all in one place."""
        if not source.direction:
            return self._rim(np.array(source.position_m))
        force_n = np.divide(source.direction, np.linalg.norm(source.direction)) / points
        return np.tile(source.position_m, (points, 1)), np.tile(force_n, (points, 1))

    def _rim(self, centre_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A small disc is widened as far as the edge allows, with the same dipole moment."""
        room_m = self.rig.specimen.region.boundary.distance(shapely.Point(centre_m))
        radius_m = max(self._radius_m, min(_SMALLEST_RADIUS * self.lattice.spacing_m, room_m))
        share = self._radius_m / radius_m / len(self._normals)
        return centre_m + radius_m * self._normals, share * self._normals

    @property
    def _radius_m(self) -> float:
        assert self.rig.discs
        return self.rig.discs.diameter_m / 2

    @cached_property
    def _normals(self) -> FloatArray:
        count = max(_FEWEST_RIM_POINTS, round(2 * np.pi * self._radius_m / self.lattice.spacing_m))
        angle = 2 * np.pi * np.arange(count) / count
        return np.column_stack([np.cos(angle), np.sin(angle)])
