"""The complete electrode model as a resistor network.

The potential u of the sheet and the potentials U of the electrodes minimise

    ½ ∫ σ |∇u|² + ½ Σ_l (c_l / w_l) ∫_l (u − U_l)² − Σ_l I_l U_l

with σ the sheet conductance, and c_l, w_l and I_l an electrode's contact conductance, width and
current.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from app.arrays import FloatArray, IntArray
from app.rigs.ert import Readings
from training.ert.elements import Elements


@dataclass(frozen=True)
class ElectrodeModel:
    """The network's nodes are the elements', then one for each electrode.

    Its links are the elements', then the contacts'.
    """

    elements: Elements
    covered: IntArray
    """Shape [edge, (element, side, electrode)]: the edges that lie under electrodes."""

    @cached_property
    def electrode_count(self) -> int:
        return int(self.covered[:, 2].max()) + 1

    @property
    def node_count(self) -> int:
        return len(self.elements.nodes_m) + self.electrode_count

    @cached_property
    def link_ends(self) -> IntArray:
        """Shape [link, 2]: the nodes that each link joins."""
        elements = self.elements
        nodes = np.column_stack([self._covered_nodes, len(elements.nodes_m) + self.covered[:, 2]])
        sheet = elements.nodes.take(elements.shape.pairs, axis=1)
        return np.vstack([sheet.reshape(-1, 2), nodes[:, self._contact_pairs].reshape(-1, 2)])

    @cached_property
    def link_elements(self) -> IntArray:
        """Shape [link]: the element that each link is in, or at whose side."""
        count, pairs = self.elements.links.shape
        contacts = self.covered[:, 0].repeat(len(self._contact_pairs))
        return np.append(np.arange(count).repeat(pairs), contacts)

    @cached_property
    def contact_links(self) -> FloatArray:
        """Shape [edge, pair]: each link's conductance over its electrode's whole contact's."""
        mass = self.elements.shape.side_mass
        to_electrode = np.column_stack([-mass, mass.sum(axis=1)])
        ends_m = self.elements.nodes_m[self._covered_nodes]
        length_m = np.linalg.norm(ends_m[:, 0] - ends_m[:, 1], axis=1)
        share = length_m / np.bincount(self.covered[:, 2], length_m)[self.covered[:, 2]]
        return np.outer(share, to_electrode[tuple(self._contact_pairs.T)])

    def links_s(
        self, sheet_s: FloatArray, contact_s: FloatArray, damaged: FloatArray | None = None
    ) -> FloatArray:
        """Shape [link], from each element's sheet conductance and each electrode's contact's.

        `damaged` takes the place of the elements' own `links`.
        """
        links = self.elements.links if damaged is None else damaged
        contacts_s = self.contact_links * contact_s[self.covered[:, 2], None]
        return np.append(links.ravel() * sheet_s.repeat(links.shape[1]), contacts_s)

    def matrix_s(self, links_s: FloatArray) -> sparse.csc_array:
        """The stiffness matrix, [node, node], which takes potentials to currents."""
        first, second = self.link_ends.T
        shape = (self.node_count, self.node_count)
        between = sparse.coo_array((links_s, (first, second)), shape=shape).tocsc()
        both = between + between.T
        return sparse.csc_array(sparse.diags_array(both.sum(axis=0)) - both)

    def potentials_ohm(self, links_s: FloatArray) -> FloatArray:
        """Shape [node, electrode]: volts for 1 A from each electrode to the last, which is at 0."""
        currents_a = np.zeros((self.node_count - 1, self.electrode_count), order="F")
        currents_a[len(self.elements.nodes_m) :] = np.eye(self.electrode_count)[:-1]
        potentials_v = factorise(self.matrix_s(links_s)[:-1, :-1]).solve(currents_a)
        return np.vstack([potentials_v, np.zeros(self.electrode_count)])

    def transfer_ohm(self, links_s: FloatArray) -> FloatArray:
        """Shape [electrode, electrode]: the electrodes' rows of `potentials_ohm`."""
        return self.potentials_ohm(links_s)[-self.electrode_count :]

    @cached_property
    def _covered_nodes(self) -> IntArray:
        element, side, _ = self.covered.T
        return np.asarray(self.elements.nodes[element[:, None], self.elements.shape.sides[side]])

    @cached_property
    def _contact_pairs(self) -> IntArray:
        """Shape [pair, 2], among a side's nodes followed by its electrode."""
        return np.array(list(combinations(range(len(self.elements.shape.side_mass) + 1), 2)))


def factorise(matrix: sparse.csc_array) -> SuperLU:
    """SuperLU at its fastest for a sheet's matrix: symmetric, and with small supernodes."""
    return splu(
        matrix,
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        relax=1,
        panel_size=4,
        options={"SymmetricMode": True},
    )


def voltages_v(readings: Readings, transfer_ohm: FloatArray) -> FloatArray:
    """Shape [reading], from a transfer matrix or from a difference of two."""
    a, b, m, n = readings.electrode_indices.T
    driven = transfer_ohm[m, a] - transfer_ohm[n, a] - transfer_ohm[m, b] + transfer_ohm[n, b]
    return np.asarray(driven * readings.currents_a)
