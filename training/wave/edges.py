"""How a lattice's edge is held: clamped particles, and dashpots where waves leave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from app.arrays import BoolArray, FloatArray, IntArray
from app.rigs import WaveRig
from app.rigs.wave import EdgeKind
from training.mesh import locate_on_edge
from training.wave.lattice import Lattice


@dataclass(frozen=True)
class Dashpots:
    nodes: IntArray
    blocks_kg_s: FloatArray
    """The force on each node is −block · velocity. Shape [node, 2, 2]."""


@dataclass(frozen=True)
class Supports:
    rig: WaveRig
    lattice: Lattice

    @cached_property
    def _kinds(self) -> dict[EdgeKind, IntArray]:
        """The bars along the edge, by kind."""
        specimen, edges = self.rig.specimen, self.rig.edges
        bars = np.flatnonzero(self.lattice.flanks.min(axis=1) < 0)
        middles_m = self.lattice.nodes_m[self.lattice.bars[bars]].mean(axis=1)
        on_hole = locate_on_edge(specimen.region, middles_m)[0] > 0
        kinds = np.where(on_hole, edges.holes, edges.outline).astype(object)
        for kind, stretches_m in edges.stretches_m.items():
            lines, middles = shapely.MultiLineString(stretches_m), shapely.points(middles_m)
            kinds[shapely.dwithin(lines, middles, specimen.edge_tolerance_m)] = kind
        return {kind: bars[kinds == kind] for kind in edges.stretches_m}

    @cached_property
    def clamped(self) -> BoolArray:
        """Shape [node]."""
        clamped = np.zeros(len(self.lattice.nodes_m), dtype=bool)
        clamped[self.lattice.bars[self._kinds["clamped"]]] = True
        return clamped

    @cached_property
    def dashpots(self) -> Dashpots:
        """Lysmer and Kuhlemeyer's: the impedance ρ cP across the edge, and ρ cS along it."""
        material, bars = self.rig.material, self._kinds["absorbing"]
        bar_m = self.lattice.bar_m[bars]
        length_m = np.linalg.norm(bar_m, axis=1)[:, None, None]
        along = bar_m[:, :, None] * bar_m[:, None, :] / length_m**2
        speeds_m_s = material.s_speed_m_s * along + material.p_speed_m_s * (np.eye(2) - along)
        half_kg_s = material.density_kg_m3 * material.thickness_m * speeds_m_s * length_m / 2
        nodes, places = np.unique(self.lattice.bars[bars].ravel(), return_inverse=True)
        blocks_kg_s = np.zeros((len(nodes), 2, 2))
        np.add.at(blocks_kg_s, places, half_kg_s.repeat(2, axis=0))
        return Dashpots(nodes, blocks_kg_s)
