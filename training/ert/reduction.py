"""Reduces a resistor network to its electrodes, again and again with a few links changed.

This is nested dissection. The sheet is halved until the parts are small. Each part's inner nodes
are removed by star-mesh transforms, which leaves links between the nodes on its rim, and
neighbouring parts are then joined and reduced in turn. Readings need only the electrodes, so no
factor is kept and nothing is substituted back. A part with no changed link is not reduced again.

Parts are numbered as in a heap: 1 is the whole sheet, and the halves of p are 2p and 2p + 1.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64

from app.arrays import BoolArray, FloatArray, IntArray
from training.ert.electrode_model import ElectrodeModel

_LINKS_PER_LEAF = 96
# Rows are padded to whole vectors of this many floats, so that their loops have no scalar tail.
_VECTOR = 8


class _Plan(NamedTuple):
    """A part's front is its inner nodes, then its rim, each in the order of their removal."""

    order: IntArray
    """The parts, each straight after its halves."""
    front_start: IntArray
    """Shape [part + 1], into `in_parent`."""
    inner_count: IntArray
    """Shape [part]."""
    in_parent: IntArray
    """The place of each node of each rim in the parent's front."""
    link_start: IntArray
    """Shape [part + 1], into `links` and `link_places`."""
    links: IntArray
    """The links, leaf by leaf."""
    link_places: IntArray
    """Shape [link, 2]: the places of their ends in the leaf's front, ascending."""


class Reduction:
    """Gives a model's transfer matrix, the faster the fewer links differ from `intact_s`."""

    def __init__(self, model: ElectrodeModel, intact_s: FloatArray) -> None:
        depth = max(0, round(np.log2(len(intact_s) / _LINKS_PER_LEAF)))
        self._leaves = _bisect(model.elements.mesh.centroids_m, depth)[model.link_elements]
        self._plan = plan = _plan(model, self._leaves, depth)
        self._electrode_count = model.electrode_count
        self._intact_s = intact_s

        # One buffer holds each part's intact rim, then room for two changed rims at each depth.
        size = np.diff(plan.front_start)
        room = (size - plan.inner_count) ** 2 // 2
        parts = np.arange(len(size))
        self._intact_at = np.cumsum(room) - room
        self._changed_at = room.sum() + room.max() * (2 * _depth_of(parts) + parts % 2)
        self._rims_s = np.empty(self._changed_at.max() + room.max())
        self._front_s = np.empty((size.max() + _VECTOR) ** 2)
        self.intact_ohm = self._reduce(intact_s, np.ones(len(size), dtype=bool), self._intact_at)

    def transfer_ohm(self, links_s: FloatArray) -> FloatArray:
        """What `ElectrodeModel.transfer_ohm` gives."""
        changed = _changed_parts(links_s, self._intact_s, self._leaves, len(self._intact_at))
        return self._reduce(links_s, changed, np.where(changed, self._changed_at, self._intact_at))

    def _reduce(self, links_s: FloatArray, changed: BoolArray, rim_at: IntArray) -> FloatArray:
        _reduce_parts(self._plan, links_s, changed, rim_at, self._rims_s, self._front_s)
        return _grounded_inverse(self._rims_s[rim_at[1] :], self._electrode_count)


def _depth_of(parts: IntArray) -> IntArray:
    """0 for the whole sheet, and −1 for the number 0."""
    return np.asarray(np.frexp(parts)[1] - 1, dtype=np.int64)


def _bisect(points_m: FloatArray, depth: int) -> IntArray:
    """Each point's leaf. A part is cut through its centre, across its longer axis."""
    part = np.ones(len(points_m), dtype=np.int64)
    x, y = points_m.T
    for _ in range(depth):
        count = np.bincount(part).clip(1)
        x, y = (v - (np.bincount(part, v) / count)[part] for v in (x, y))
        is_wide = np.bincount(part, x * x - y * y) > 0
        part = 2 * part + (np.where(is_wide[part], x, y) > 0)
    return part


def _plan(model: ElectrodeModel, leaves: IntArray, depth: int) -> _Plan:
    count, parts = model.node_count, np.arange((2 << depth) + 1)
    home = _homes(model, leaves)
    by_rank = np.argsort(-home, kind="stable")
    rank = np.argsort(by_rank)

    # A key is a node in a part's front. Sorted keys run part by part, in the order of removal.
    first, second = rank[model.link_ends.T]
    end_keys = leaves * count + np.stack([np.minimum(first, second), np.maximum(first, second)])
    level, end_at = np.unique(end_keys, return_inverse=True)
    levels = [level]
    for _ in range(depth):
        part, node = np.divmod(levels[-1], count)
        passed_up = np.sort((part // 2 * count + node)[home[by_rank[node]] != part])
        levels.append(passed_up[np.diff(passed_up, prepend=-1) != 0])
    keys = np.concatenate(levels[::-1])

    part, node = np.divmod(keys, count)
    front_start = np.searchsorted(part, parts)
    places = end_at.reshape(2, -1) + len(keys) - len(level) - front_start[leaves]
    links = np.argsort(leaves, kind="stable")
    real = parts[1:-1]
    last_leaf = (real + 1) << (depth - _depth_of(real))
    return _Plan(
        order=real[np.lexsort((-real, last_leaf))],
        front_start=front_start,
        inner_count=np.bincount(home[home > 0], minlength=len(parts) - 1),
        in_parent=np.searchsorted(keys, part // 2 * count + node) - front_start[part // 2],
        link_start=np.searchsorted(leaves[links], parts),
        links=links,
        link_places=places.T[links],
    )


def _homes(model: ElectrodeModel, leaves: IntArray) -> IntArray:
    """The smallest part that holds all of each node's links, where it is removed, or 0."""
    lowest, highest = np.full(model.node_count, leaves.max()), np.zeros(model.node_count, np.int64)
    for ends in model.link_ends.T:
        np.minimum.at(lowest, ends, leaves)
        np.maximum.at(highest, ends, leaves)
    home = lowest >> (_depth_of(lowest ^ highest) + 1)
    home[-model.electrode_count :] = 0
    return np.asarray(home)


@njit(cache=True)
def _changed_parts(
    links_s: FloatArray, intact_s: FloatArray, leaves: IntArray, part_count: int
) -> BoolArray:
    changed = np.zeros(part_count, dtype=np.bool_)
    for link in range(len(links_s)):
        if links_s[link] != intact_s[link]:
            changed[leaves[link]] = True
    for part in range(part_count - 1, 1, -1):
        changed[part // 2] |= changed[part]
    return changed


@njit(cache=True)
def _reduce_parts(
    plan: _Plan,
    links_s: FloatArray,
    changed: BoolArray,
    rim_at: IntArray,
    rims_s: FloatArray,
    front_s: FloatArray,
) -> None:
    """Writes each changed part's rim at `rim_at`: the links above the diagonal, row by row."""
    order, front_start, inner_count, in_parent, link_start, links, link_places = plan
    star_ohm = np.empty(len(in_parent))
    for part in order:
        if not changed[part]:
            continue
        size, inner = front_start[part + 1] - front_start[part], inner_count[part]
        stride = -(-size // _VECTOR) * _VECTOR
        for at in range(size * stride):
            front_s[uint64(at)] = 0.0
        for at in range(link_start[part], link_start[part + 1]):
            front_s[link_places[at, 0] * stride + link_places[at, 1]] += links_s[links[at]]
        for half in range(2 * part, min(2 * part + 2, len(changed))):
            places = in_parent[front_start[half] + inner_count[half] : front_start[half + 1]]
            _add_rim(front_s, stride, places, rims_s[rim_at[half] :])
        _remove_inner(front_s, stride, size, inner, star_ohm)
        at = rim_at[part]
        for row in range(inner, size):
            for column in range(size - row - 1):
                rims_s[uint64(at + column)] = front_s[uint64(row * stride + row + 1 + column)]
            at += size - row - 1


@njit(cache=True)
def _add_rim(front_s: FloatArray, stride: int, places: IntArray, rim_s: FloatArray) -> None:
    # Unsigned indices spare numba its test for negative ones, here and below.
    at = 0
    for row in range(len(places)):
        start = places[row] * stride
        for column in range(row + 1, len(places)):
            front_s[uint64(start + places[uint64(column)])] += rim_s[uint64(at)]
            at += 1


@njit(cache=True, fastmath=True)
def _remove_inner(
    front_s: FloatArray, stride: int, size: int, inner: int, star_ohm: FloatArray
) -> None:
    """Star-mesh transforms: removing node k adds g_ki g_kj / Σ_m g_km to the link g_ij.

    Only the entries above the diagonal have a meaning. The sum replaces Cholesky's pivot, and
    unlike it doesn't lose its digits on an island.
    """
    for row in range(size):
        start = (row + 1) // _VECTOR * _VECTOR
        length, removed = uint64(stride - start), min(row, inner)
        to = uint64(row * stride + start)
        for k in range(0, removed, 4):
            # Four at a time, to load and store the row less often. Those past the end weigh 0.
            k1, k2, k3 = min(k + 1, removed - 1), min(k + 2, removed - 1), min(k + 3, removed - 1)
            w0 = front_s[uint64(k * stride + row)] * star_ohm[uint64(k)]
            w1 = front_s[uint64(k1 * stride + row)] * star_ohm[uint64(k1)] * (k1 - k)
            w2 = front_s[uint64(k2 * stride + row)] * star_ohm[uint64(k2)] * (k2 - k1)
            w3 = front_s[uint64(k3 * stride + row)] * star_ohm[uint64(k3)] * (k3 - k2)
            a0, a1 = uint64(k * stride + start), uint64(k1 * stride + start)
            a2, a3 = uint64(k2 * stride + start), uint64(k3 * stride + start)
            for j in range(length):
                front_s[to + j] += (
                    w0 * front_s[a0 + j]
                    + w1 * front_s[a1 + j]
                    + w2 * front_s[a2 + j]
                    + w3 * front_s[a3 + j]
                )
        if row < inner:
            total_s = 0.0
            for column in range(row + 1, size):
                total_s += front_s[uint64(row * stride + column)]
            star_ohm[row] = 1 / total_s


@njit(cache=True)
def _grounded_inverse(rim_s: FloatArray, count: int) -> FloatArray:
    """The transfer matrix of the electrodes' links, by Gauss-Jordan elimination.

    LAPACK's rounding could depend on its thread count.
    """
    matrix, at = np.zeros((count, count)), 0
    for row in range(count):
        for column in range(row + 1, count):
            matrix[row, column] = matrix[column, row] = -rim_s[at]
            matrix[row, row] += rim_s[at]
            matrix[column, column] += rim_s[at]
            at += 1
    for k in range(count):
        matrix[k, -1] = matrix[-1, k] = 0.0
    for k in range(count - 1):
        pivot, matrix[k, k] = matrix[k, k], 1.0
        for column in range(count):
            matrix[k, column] /= pivot
        for row in range(count - 1):
            if row != k:
                factor, matrix[row, k] = matrix[row, k], 0.0
                for column in range(count):
                    matrix[row, column] -= factor * matrix[k, column]
    return matrix
