"""The lattice's stiffness: an axial spring a bar, and a shear spring a triangle.

A shear spring resists the sideways motion of a triangle's three bars, less the triangle's own
rotation. So, like a beam, it stores nothing in a rigid turn, and it needs no rotational unknowns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from app.arrays import BoolArray, FloatArray, IntArray
from training.wave.lattice import Lattice


@dataclass(frozen=True)
class Bonds:
    """Every bar seen from each of its ends, sorted by that node.

    The force on node i is Σ block · (u[other] − u[i]) over its bonds.
    """

    first: IntArray
    """Where each node's bonds begin, [node + 1]."""
    other: IntArray
    """The node at the far end, [bond]."""
    blocks_n_m: FloatArray
    """Shape [bond, 2, 2]."""


@dataclass(frozen=True)
class Springs:
    lattice: Lattice
    axial_n_m: float
    """The bars' Young's modulus times the plate's thickness."""
    shear_n_m: float
    """What the shear springs add to the shear modulus, times the plate's thickness."""

    @cached_property
    def bar_blocks_n_m(self) -> FloatArray:
        """k n nᵀ with k = E A / L, where A is the Voronoi facet's area. Shape [bar, 2, 2]."""
        bar_m = self.lattice.bar_m
        scale = self.axial_n_m * self.lattice.facet_ratio / (bar_m**2).sum(axis=1)
        return np.asarray(scale[:, None, None] * bar_m[:, :, None] * bar_m[:, None, :])

    @cached_property
    def _shear_couplings_n_m(self) -> NDArray[np.complex128]:
        """What each bar's two triangles add to its block, [bar, (left, right)].

        They come from the energy ½ G area ((εxx − εyy)² + γ²), and a + ib stands for the block
        [[a, b], [−b, a]].
        """
        lattice, side_m = self.lattice, self.lattice.side_m
        products_m2 = np.roll(side_m, -1, axis=1) * np.roll(side_m, -2, axis=1).conj()
        couplings = np.zeros(lattice.bars.shape, dtype=complex)
        couplings[lattice.sides, lattice.side_flank] = (
            -self.shear_n_m * products_m2 / (4 * lattice.areas_m2[:, None])
        )
        couplings[:, 1] = couplings[:, 1].conj()
        return couplings

    def bonds(self, whole: BoolArray | None = None, nodes: IntArray | None = None) -> Bonds:
        """The bonds of `nodes`, when only the `whole` bars hold. By default, all of both.

        A triangle loses its shear spring with any of its bars.
        """
        lattice = self.lattice
        ends, first = lattice.ends_at(np.arange(len(lattice.nodes_m)) if nodes is None else nodes)
        bar, end = np.divmod(ends, 2)
        blocks, couplings = self.bar_blocks_n_m[bar], self._shear_couplings_n_m[bar]
        if whole is not None:
            blocks = blocks * whole[bar, None, None]
            couplings = couplings * whole[lattice.sides[lattice.flanks[bar]]].all(axis=2)
        coupling = couplings[:, 0] + couplings[:, 1]
        a, b = coupling.real, coupling.imag * (1 - 2 * end)
        blocks = blocks + np.column_stack([a, b, -b, a]).reshape(-1, 2, 2)
        return Bonds(first, lattice.bars[bar, 1 - end], blocks)

    def matrix(self, whole: BoolArray | None = None) -> sparse.csr_array:
        """K in N/m, over the unknowns (x, y) of each node in turn."""
        bonds = self.bonds(whole)
        own_n_m = np.add.reduceat(bonds.blocks_n_m, bonds.first[:-1])
        nodes = np.arange(len(bonds.first))
        own = sparse.bsr_array((own_n_m, nodes[:-1], nodes))
        return sparse.csr_array(
            own - sparse.bsr_array((bonds.blocks_n_m, bonds.other, bonds.first))
        )

    def ceiling_n_m(self) -> FloatArray:
        """A stiffness for each node, such that uᵀ K u ≤ Σ ceiling |u|² whichever bars are cut.

        A spring on n nodes stores at most n times what each node's motion alone would put in it.
        The bound is exact on a regular lattice of bars.
        """
        lattice = self.lattice
        xx, xy, _, yy = map(lattice.sum_at_nodes, self.bar_blocks_n_m.reshape(-1, 4).T)
        shear = np.abs(lattice.side_m) ** 2 / (4 * lattice.areas_m2[:, None])
        shear_n_m = self.shear_n_m * np.bincount(lattice.triangles.ravel(), shear.ravel())
        return np.asarray(xx + yy + np.hypot(xx - yy, 2 * xy) + 3 * shear_n_m)
