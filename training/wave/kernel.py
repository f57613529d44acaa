# mypy: disable-error-code="call-arg, var-annotated"
"""Central differences, compiled, with one damage of the plate in each lane of a vector.

Every lane is first advanced as the intact plate. The few particles that border a lane's damage
are then given the result of their own, weakened bonds.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from app.arrays import FloatArray, IntArray
from training.wave.lanes import LANES, load, multiply_add, spread, store, subtract

# Subtracting and adding this rounds the faint fringe ahead of a front, in a field of order 1,
# to zero. It would otherwise fade through the denormal floats, which are slow.
_FLOOR = 1e-18


class Rows(NamedTuple):
    """u⁺ = u + retention (u − u⁻) + Σ block · (u[other] − u), for a list of nodes."""

    nodes: IntArray
    first: IntArray
    other: IntArray
    blocks: FloatArray


class Taps(NamedTuple):
    """Each lane's stencils, as [point, lane, neighbour]."""

    nodes: IntArray
    weights: FloatArray


@numba.njit(cache=True)
def _advance(
    rows: Rows, now: FloatArray, before: FloatArray, retention: float, out: FloatArray
) -> None:
    """Writes each row's next position to `out`, which may be `before` if the rows are the nodes."""
    nodes, first, others, blocks = rows
    kept = spread(retention)
    for row in range(len(nodes)):
        node = nodes[row]
        x, y = load(now, 2 * node), load(now, 2 * node + 1)
        # Four sums, so that no multiply-add waits for the one before.
        xx = xy = yx = yy = spread(0.0)
        for bond in range(np.uint64(first[row]), np.uint64(first[row + 1])):
            other = others[bond]
            dx, dy = subtract(load(now, 2 * other), x), subtract(load(now, 2 * other + 1), y)
            xx = multiply_add(spread(blocks[bond, 0]), dx, xx)
            xy = multiply_add(spread(blocks[bond, 1]), dy, xy)
            yx = multiply_add(spread(blocks[bond, 2]), dx, yx)
            yy = multiply_add(spread(blocks[bond, 3]), dy, yy)
        store(out, 2 * row, _moved(x, load(before, 2 * node), xx, xy, kept))
        store(out, 2 * row + 1, _moved(y, load(before, 2 * node + 1), yx, yy, kept))


@numba.njit(inline="always")
def _moved(now: Any, before: Any, pull: Any, other_pull: Any, retention: Any) -> Any:
    one, floor = spread(1.0), spread(_FLOOR)
    move = multiply_add(retention, subtract(now, before), multiply_add(one, pull, other_pull))
    return multiply_add(one, subtract(multiply_add(one, now, move), floor), floor)


@numba.njit(cache=True)
def march(
    state: FloatArray,
    intact: Rows,
    damaged: Rows,
    damaged_lanes: IntArray,
    retention: float,
    source: Taps,
    force: FloatArray,
    receivers: Taps,
) -> FloatArray:
    """Motion at the receivers, [lane, receiver, step, (x, y)].

    `state` is zeros, [(now, before), node, (x, y), lane]. The source's two points are x and y.
    """
    points, lanes, neighbours = receivers.nodes.shape
    traces = np.empty((lanes, points, len(force), 2), dtype=np.float32)
    mended = np.empty((len(damaged.nodes), 2, LANES), dtype=np.float32)
    for step in range(len(force)):
        now, before = state[step % 2], state[1 - step % 2]
        for point in range(points):
            for lane in range(lanes):
                x = y = np.float32(0)
                for k in range(neighbours):
                    node, weight = (
                        receivers.nodes[point, lane, k],
                        receivers.weights[point, lane, k],
                    )
                    x += weight * now[node, 0, lane]
                    y += weight * now[node, 1, lane]
                traces[lane, point, step, 0], traces[lane, point, step, 1] = x, y
        _advance(damaged, now, before, retention, mended)
        _advance(intact, now, before, retention, before)
        for row in range(len(damaged.nodes)):
            node, own = damaged.nodes[row], damaged_lanes[row]
            before[node, 0, own], before[node, 1, own] = mended[row, 0, own], mended[row, 1, own]
        for axis, lane, k in np.ndindex(source.nodes.shape):
            node = source.nodes[axis, lane, k]
            before[node, axis, lane] += source.weights[axis, lane, k] * force[step]
    return traces
