# mypy: disable-error-code="call-arg, var-annotated"
"""Central differences, compiled, with one damage of the plate in each lane of a vector.

Every lane is first advanced as the intact plate. The few particles that border a lane's damage
are then given the result of their own, weakened bonds.

The state outgrows a core's cache, so a tile of the plate takes several steps before the next
tile starts. The order of the work changes no result.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from app.arrays import FloatArray, IntArray
from training.wave.lanes import (
    LANES,
    add,
    load,
    multiply,
    multiply_add,
    put_lane,
    spread,
    store,
    subtract,
)

# Subtracting and adding this rounds the faint fringe ahead of a front, in a field of order 1,
# to zero. It would otherwise fade through the denormal floats, which are slow.
_FLOOR = 1e-18
_USUAL_BONDS = 6


class Rows(NamedTuple):
    """u⁺ = u + retention (u − u⁻) + Σ block · (u[other] − u), a row at a time."""

    first: IntArray
    other: IntArray
    blocks: FloatArray
    """Each bond's 2 × 2 block in turn, flat."""


class Mends(NamedTuple):
    """The rows that replace a node's intact one, each in one lane."""

    first: IntArray
    """Where each node's begin in `order`, [node + 1]."""
    order: IntArray
    lanes: IntArray
    rows: Rows


class Source(NamedTuple):
    slots: IntArray
    """Each node's index into `weights`, or −1."""
    weights: FloatArray
    """Shape [slot, (x, y), lane]."""
    force: FloatArray
    """Shape [step]."""


class Receivers(NamedTuple):
    """Weighted sums of nodes, along each axis."""

    first: IntArray
    """Where each receiver's terms begin, [receiver + 1]."""
    nodes: IntArray
    weights: FloatArray
    """Shape [term, (x, y), lane]."""


class Losses(NamedTuple):
    """The dashpots on an absorbing edge make u⁺ into u⁻ + block · (u⁺ − u⁻)."""

    retention: float
    """What the material's damping leaves of every node's velocity in a step."""
    slots: IntArray
    """Each node's index into `blocks`, or −1."""
    blocks: FloatArray
    """Shape [slot, 2, 2]."""


class Schedule(NamedTuple):
    """A sweep of several steps. Its items are the nodes, then the receivers."""

    items: IntArray
    first: IntArray
    """Where the items of each tile and step begin, [tile × steps + 1]."""
    steps: int


@numba.njit(cache=True)
def schedule(tiles: IntArray, intact: Rows, receivers: Receivers, steps: int) -> Schedule:
    """Each step of an item goes to the first tile by which its neighbours have had the last one.

    `tiles` gives each node's tile at the first step. Any numbering is valid.
    """
    nodes, points = len(tiles), len(receivers.first) - 1
    when = np.zeros((steps, nodes + points), dtype=np.int64)
    for node in range(nodes):
        when[0, node] = tiles[node]
    for step in range(1, steps):
        last, this = when[step - 1], when[step]
        for item in range(len(this)):
            this[item] = last[item]
        for node in range(nodes):
            for bond in range(intact.first[node], intact.first[node + 1]):
                this[node] = max(this[node], last[intact.other[bond]])
        for point in range(points):
            for node in receivers.nodes[receivers.first[point] : receivers.first[point + 1]]:
                this[nodes + point] = max(this[nodes + point], last[node])
                this[node] = max(this[node], last[nodes + point])
    first = np.zeros((when.max() + 1) * steps + 1, dtype=np.int64)
    for step, item in np.ndindex(when.shape):
        first[when[step, item] * steps + step + 1] += 1
    first = first.cumsum()
    items, filled = np.empty(when.size, dtype=np.uint32), first.copy()
    for step, item in np.ndindex(when.shape):
        turn = when[step, item] * steps + step
        items[filled[turn]] = item
        filled[turn] += 1
    return Schedule(items, first, steps)


@numba.njit(cache=True)
def march(
    state: FloatArray,
    sweep: Schedule,
    intact: Rows,
    mends: Mends,
    losses: Losses,
    source: Source,
    receivers: Receivers,
    traces: FloatArray,
) -> None:
    """Writes the motion at the receivers to `traces`, [lane, receiver, step, (x, y)].

    `state` is zeros, [(now, before), node, (x, y), lane].
    """
    nodes, steps, retention = state.shape[1], len(source.force), losses.retention
    earliest = _bonds_from_source(intact, source)
    heard = np.empty((traces.shape[1], sweep.steps, 2, LANES), dtype=np.float32)
    for start in range(0, steps, sweep.steps):
        for turn in range(len(sweep.first) - 1):
            step = start + turn % sweep.steps
            if step >= steps:
                continue
            now, before = state[step % 2], state[1 - step % 2]
            for item in sweep.items[sweep.first[turn] : sweep.first[turn + 1]]:
                if item >= nodes:
                    _listen(receivers, item - nodes, now, heard[item - nodes, step - start])
                elif earliest[item] <= step:
                    x, y = _advanced(intact, item, item, now, before, retention)
                    for mend in range(mends.first[item], mends.first[item + 1]):
                        row = mends.order[mend]
                        own_x, own_y = _advanced(mends.rows, row, item, now, before, retention)
                        x = put_lane(x, own_x, mends.lanes[row])
                        y = put_lane(y, own_y, mends.lanes[row])
                    slot = source.slots[item]
                    if slot >= 0:
                        force = spread(source.force[step])
                        x = add(x, multiply(load(source.weights, 2 * slot), force))
                        y = add(y, multiply(load(source.weights, 2 * slot + 1), force))
                    if losses.slots[item] >= 0:
                        x, y = _absorbed(losses, item, x, y, before)
                    store(before, 2 * item, x)
                    store(before, 2 * item + 1, y)
        _part_lanes(heard, traces, start)


@numba.njit(cache=True)
def _part_lanes(heard: FloatArray, traces: FloatArray, start: int) -> None:
    """Copies a sweep's [receiver, step, (x, y), lane] into the traces, from step `start` on."""
    lanes, points, steps, _ = traces.shape
    for point in range(points):
        for lane in range(lanes):
            for step in range(np.uint64(min(heard.shape[1], steps - start))):
                later = np.uint64(start) + step
                traces[lane, point, later, 0] = heard[point, step, 0, lane]
                traces[lane, point, later, 1] = heard[point, step, 1, lane]


@numba.njit(cache=True)
def _bonds_from_source(intact: Rows, source: Source) -> IntArray:
    """Motion travels one bond a step at most, so a node is at rest for this many steps."""
    count = np.full(len(source.slots), len(source.force))
    queue = [node for node in range(len(count)) if source.slots[node] >= 0]
    for node in queue:
        count[node] = 0
    for node in queue:
        for other in intact.other[intact.first[node] : intact.first[node + 1]]:
            if count[other] > count[node] + 1:
                count[other] = count[node] + 1
                queue.append(other)
    return count


@numba.njit(forceinline=True)
def _advanced(
    rows: Rows, row: int, node: int, now: FloatArray, before: FloatArray, retention: float
) -> tuple[Any, Any]:
    x, y = load(now, 2 * node), load(now, 2 * node + 1)
    first = np.uint64(rows.first[row])
    count = np.uint32(rows.first[row + 1] - rows.first[row])
    # Given as a constant, the usual count unrolls the loop.
    if count == _USUAL_BONDS:
        pull_x, pull_y = _pull(rows, first, _USUAL_BONDS, now, x, y)
    else:
        pull_x, pull_y = _pull(rows, first, count, now, x, y)
    return (
        _moved(x, load(before, 2 * node), pull_x, retention),
        _moved(y, load(before, 2 * node + 1), pull_y, retention),
    )


@numba.njit(forceinline=True)
def _pull(rows: Rows, first: Any, count: Any, now: FloatArray, x: Any, y: Any) -> tuple[Any, Any]:
    # Four sums, so that no multiply-add waits for the one before.
    xx = xy = yx = yy = spread(0.0)
    for k in range(np.uint64(count)):
        other, block = rows.other[first + k], 4 * np.int64(first + k)
        dx, dy = subtract(load(now, 2 * other), x), subtract(load(now, 2 * other + 1), y)
        xx = multiply_add(spread(rows.blocks[np.uint64(block)]), dx, xx)
        xy = multiply_add(spread(rows.blocks[np.uint64(block + 1)]), dy, xy)
        yx = multiply_add(spread(rows.blocks[np.uint64(block + 2)]), dx, yx)
        yy = multiply_add(spread(rows.blocks[np.uint64(block + 3)]), dy, yy)
    return add(xx, xy), add(yx, yy)


@numba.njit(forceinline=True)
def _moved(now: Any, before: Any, pull: Any, retention: float) -> Any:
    floor = spread(_FLOOR)
    move = multiply_add(spread(retention), subtract(now, before), pull)
    return add(subtract(add(now, move), floor), floor)


@numba.njit(forceinline=True)
def _absorbed(losses: Losses, node: int, x: Any, y: Any, before: FloatArray) -> tuple[Any, Any]:
    slot, blocks = losses.slots[node], losses.blocks
    old_x, old_y = load(before, 2 * node), load(before, 2 * node + 1)
    dx, dy = subtract(x, old_x), subtract(y, old_y)
    x = multiply_add(spread(blocks[slot, 0, 0]), dx, old_x)
    y = multiply_add(spread(blocks[slot, 1, 0]), dx, old_y)
    return (
        multiply_add(spread(blocks[slot, 0, 1]), dy, x),
        multiply_add(spread(blocks[slot, 1, 1]), dy, y),
    )


@numba.njit(forceinline=True)
def _listen(receivers: Receivers, point: int, now: FloatArray, out: FloatArray) -> None:
    x = y = spread(0.0)
    for term in range(receivers.first[point], receivers.first[point + 1]):
        node = receivers.nodes[term]
        x = add(x, multiply(load(receivers.weights, 2 * term), load(now, 2 * node)))
        y = add(y, multiply(load(receivers.weights, 2 * term + 1), load(now, 2 * node + 1)))
    store(out, 0, x)
    store(out, 1, y)


@numba.njit(cache=True)
def multiply_banded(
    rows: FloatArray, starts: IntArray, weights: FloatArray, out: FloatArray
) -> None:
    """`out` = `rows` @ a matrix, given as [piece, row − start, lane] for each vector of columns."""
    pieces, height, _ = weights.shape
    tail = np.empty(LANES, dtype=np.float32)
    for index in range(len(rows)):
        row, result = rows[index], out[index]
        for piece in range(pieces):
            total = spread(0.0)
            for k in range(height):
                value = spread(row[np.uint64(starts[piece] + k)])
                total = multiply_add(value, load(weights, piece * height + k), total)
            if piece < pieces - 1:
                store(result, piece, total)
            else:
                store(tail, 0, total)
        done = LANES * (pieces - 1)
        for column in range(done, len(result)):
            result[column] = tail[column - done]
