"""Derivatives of the readings, by the adjoint method.

By reciprocity, the adjoint field of a reading is the field v of 1 A driven through the pair that
it is read from. With u the field of its injection, a link (i, j) of conductance g gives

    ∂V/∂g = −(u_i − u_j) (v_i − v_j)

so one factorisation and one solve an electrode give every derivative.
"""

import numpy as np
from numba import njit, uint64

from app.arrays import FloatArray, IntArray
from app.rigs.ert import Readings
from training.ert.electrode_model import ElectrodeModel
from training.ert.specimen import ErtSpecimen

# So many elements' drops stay in the processor's cache while all readings pass over them.
_BLOCK = 512


def sheet_jacobian(model: ElectrodeModel, links_s: FloatArray, readings: Readings) -> FloatArray:
    """∂V/∂σ in V/S, [reading, element], for each element's sheet conductance σ."""
    elements = model.elements
    ends = elements.nodes.T[elements.shape.pairs.T]
    return _derivatives(model.potentials_ohm(links_s), ends, elements.links.T, readings)


def contact_jacobian(specimen: ErtSpecimen, readings: Readings) -> FloatArray:
    """∂V/∂ ln R in volts, [reading, electrode], for each electrode's contact resistance R."""
    model = specimen.model
    links = model.contact_links
    ends = model.link_ends[-links.size :].reshape(*links.shape, 2).T
    by_edge = _derivatives(model.potentials_ohm(specimen.links_s), ends, links.T, readings)
    electrode = model.covered[:, 2]
    sums = [by_edge[:, electrode == index].sum(axis=1) for index in range(model.electrode_count)]
    return np.asarray(-specimen.contact_s * np.column_stack(sums))


def _derivatives(
    potentials_ohm: FloatArray, ends: IntArray, links: FloatArray, readings: Readings
) -> FloatArray:
    """Shape [reading, group], for a factor on each group of links.

    `ends` is [2, link, group] and `links` is [link, group].
    """
    by_electrode = np.ascontiguousarray(potentials_ohm.T)
    drops_ohm = by_electrode.take(ends[0], axis=1) - by_electrode.take(ends[1], axis=1)
    injections, pairs = np.array(readings.injections) - 1, np.array(readings.pairs) - 1
    currents_a = readings.currents_a[:: len(pairs)].astype(float)
    derivatives = np.empty((len(injections), len(pairs), links.shape[1]))
    _fill(drops_ohm, np.ascontiguousarray(links), injections, currents_a, pairs, derivatives)
    return derivatives.reshape(-1, links.shape[1])


@njit(cache=True)
def _fill(
    drops_ohm: FloatArray,
    links: FloatArray,
    injections: IntArray,
    currents_a: FloatArray,
    pairs: IntArray,
    derivatives: FloatArray,
) -> None:
    """`drops_ohm` is [electrode, link, group], and `derivatives` is [injection, pair, group]."""
    link_count, group_count = links.shape
    driven = np.empty((link_count, _BLOCK))
    for first in range(0, group_count, _BLOCK):
        # Unsigned indices spare numba its test for negative ones, so the loops are vectorised.
        start, size = uint64(first), uint64(min(_BLOCK, group_count - first))
        for injection in range(len(injections)):
            a, b, current_a = (
                injections[injection, 0],
                injections[injection, 1],
                currents_a[injection],
            )
            for link in range(link_count):
                for at in range(size):
                    drop_ohm = drops_ohm[a, link, start + at] - drops_ohm[b, link, start + at]
                    driven[link, at] = current_a * drop_ohm * links[link, start + at]
            for pair in range(len(pairs)):
                m, n = pairs[pair, 0], pairs[pair, 1]
                for at in range(size):
                    derivatives[injection, pair, start + at] = 0.0
                for link in range(link_count):
                    for at in range(size):
                        drop_ohm = drops_ohm[m, link, start + at] - drops_ohm[n, link, start + at]
                        derivatives[injection, pair, start + at] -= driven[link, at] * drop_ohm
