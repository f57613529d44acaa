"""Linear and quadratic triangles, written as resistors between their nodes.

A stiffness matrix of the Laplace equation is symmetric and its rows sum to zero. So it is the
matrix of a resistor network, with a link of conductance −K[i, j] for each pair of nodes. Some
links are negative.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np

from app.arrays import FloatArray, IntArray
from training.mesh import SIDES, Mesh

ElementKind: TypeAlias = Literal["linear", "quadratic"]


@dataclass(frozen=True)
class Shape:
    """An element's nodes, numbered locally: its corners, then any middles of its sides."""

    pairs: IntArray
    """Shape [pair, 2]: the nodes that each link joins."""
    sides: IntArray
    """Shape [side, node]: the nodes on each side, the two ends first."""
    side_mass: FloatArray
    """Shape [node, node]: ∫ φ_i φ_j along a side of unit length."""
    face_mass: FloatArray
    """Shape [node, node]: ∫ φ_i φ_j over an element of unit area."""
    pieces: IntArray
    """Shape [piece, corner]: equal linear triangles on the same nodes, which damage acts on."""

    @cached_property
    def piece_sides(self) -> FloatArray:
        """Shape [piece × side, pair]: 1 where a piece's side joins the pair."""
        ends = np.sort(self.pieces[:, SIDES]).reshape(-1, 1, 2)
        return np.asarray((ends == np.sort(self.pairs)).all(axis=-1), dtype=float)


LINEAR = Shape(
    pairs=SIDES,
    sides=SIDES,
    side_mass=np.array([[2, 1], [1, 2]]) / 6,
    face_mass=(1 + np.eye(3)) / 12,
    pieces=np.array([(0, 1, 2)]),
)
QUADRATIC = Shape(
    pairs=np.array(list(combinations(range(6), 2))),
    sides=np.column_stack([SIDES, (3, 4, 5)]),
    side_mass=np.array([[4, -1, 2], [-1, 4, 2], [2, 2, 16]]) / 30,
    face_mass=np.block(
        [
            [7 * np.eye(3) - 1, -4 * np.roll(np.eye(3), 1, axis=1)],
            [-4 * np.roll(np.eye(3), 1, axis=0), 16 * (1 + np.eye(3))],
        ]
    )
    / 180,
    pieces=np.array([(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)]),
)


@dataclass(frozen=True)
class Elements:
    """One element for each triangle of a mesh. The mesh's nodes keep their numbers."""

    mesh: Mesh
    shape: Shape
    nodes_m: FloatArray
    """Shape [node, (x, y)]."""
    nodes: IntArray
    """Shape [element, local node]."""
    links: FloatArray
    """Shape [element, pair]: each link's conductance over the sheet's."""

    @cached_property
    def pieces(self) -> Mesh:
        """The elements' pieces, those of one element together."""
        return Mesh(self.nodes_m, self.nodes.take(self.shape.pieces, axis=1).reshape(-1, 3))


def make_elements(mesh: Mesh, kind: ElementKind) -> Elements:
    if kind == "linear":
        return Elements(mesh, LINEAR, mesh.nodes_m, mesh.triangles, linear_links(mesh))
    _, first, edge = np.unique(mesh.side_keys, return_index=True, return_inverse=True)
    middles_m = mesh.nodes_m[mesh.triangles[:, SIDES].reshape(-1, 2)[first]].mean(axis=1)
    nodes = np.hstack([mesh.triangles, len(mesh.nodes_m) + edge.reshape(-1, 3)])
    links = np.einsum("ts,sp->tp", linear_links(mesh), _quadratic_from_linear())
    return Elements(mesh, QUADRATIC, np.vstack([mesh.nodes_m, middles_m]), nodes, links)


def linear_links(mesh: Mesh) -> FloatArray:
    """Half the cotangent of the angle that faces each side. Shape [triangle, side]."""
    x, y = (np.roll(v, -1, axis=1) - v for v in mesh.nodes_m.T.take(mesh.triangles, axis=1))
    facing = np.roll(x, 1, axis=1) * np.roll(x, 2, axis=1) + np.roll(y, 1, 1) * np.roll(y, 2, 1)
    return np.asarray(-facing / (4 * mesh.areas_m2[:, None]))


def _quadratic_from_linear() -> FloatArray:
    """Shape [side, pair]: what a linear link of 1 adds to each quadratic link.

    In barycentric coordinates λ, ∫ |∇u|² is the sum over the sides (a, b) of the linear link
    times the mean of (∂u/∂λ_a − ∂u/∂λ_b)². The mean is exact at the middles of the sides.
    """
    corners = np.eye(3)
    first, second = corners[SIDES.T]
    at = ((first + second) / 2)[:, None]
    slopes = np.concatenate(  # [point, node, λ], of λ_a (2 λ_a − 1) and of 4 λ_a λ_b
        [
            corners * (4 * at - 1),
            4 * (first * (at @ second.T).mT + second * (at @ first.T).mT),
        ],
        axis=1,
    )
    along = slopes @ (first - second).T
    return np.asarray(-along[:, QUADRATIC.pairs].prod(axis=2).mean(axis=0).T)
