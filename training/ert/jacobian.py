"""Derivatives of the readings, by the adjoint method.

By reciprocity, the adjoint field of a reading is the field v of 1 A driven through the pair that
it is read from. With u the field of its injection, a link (i, j) of conductance g gives

    ∂V/∂g = −(u_i − u_j) (v_i − v_j)

so one factorisation and one solve an electrode give every derivative.
"""

import numpy as np
from numba import njit, uint64

from app.arrays import FloatArray, IntArray
from app.rigs.readings import Readings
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
    contacts, potentials_ohm = model.contacts, model.potentials_ohm(specimen.links_s)
    by_link = _derivatives(
        potentials_ohm, contacts.ends.T[:, None], contacts.shares[None], readings
    )
    by_electrode = by_link @ np.eye(model.electrode_count)[contacts.electrodes]
    return np.asarray(-specimen.contact_s * by_electrode)


def _derivatives(
    potentials_ohm: FloatArray, ends: IntArray, links: FloatArray, readings: Readings
) -> FloatArray:
    """Shape [reading, group], for a factor on each group of links.

    `ends` is [2, link, group] and `links` is [link, group].
    """
    by_electrode = np.ascontiguousarray(potentials_ohm.T)
    drops_ohm = by_electrode.take(ends[0], axis=1) - by_electrode.take(ends[1], axis=1)
    derivatives = np.empty((len(readings.currents_a), links.shape[1]))
    links, currents_a = np.ascontiguousarray(links), readings.currents_a.astype(float)
    _fill(drops_ohm, links, readings.electrode_indices, currents_a, derivatives)
    if readings.magnitudes_only:
        derivatives *= np.sign(readings.voltages_v(potentials_ohm[-len(by_electrode) :]))[:, None]
    return derivatives


@njit(cache=True)
def _fill(
    drops_ohm: FloatArray,
    links: FloatArray,
    electrodes: IntArray,
    currents_a: FloatArray,
    derivatives: FloatArray,
) -> None:
    """`drops_ohm` is [electrode, link, group], and `derivatives` is [reading, group]."""
    link_count, group_count = links.shape
    driven = np.empty((link_count, _BLOCK))
    for first in range(0, group_count, _BLOCK):
        # Unsigned indices spare numba its test for negative ones, so the loops are vectorised.
        start, size = uint64(first), uint64(min(_BLOCK, group_count - first))
        a, b, current_a = -1, -1, 0.0
        for reading in range(len(electrodes)):
            injection = electrodes[reading, 0], electrodes[reading, 1], currents_a[reading]
            if injection != (a, b, current_a):
                a, b, current_a = injection
                for link in range(link_count):
                    for at in range(size):
                        drop_ohm = drops_ohm[a, link, start + at] - drops_ohm[b, link, start + at]
                        driven[link, at] = current_a * drop_ohm * links[link, start + at]
            m, n = electrodes[reading, 2], electrodes[reading, 3]
            for at in range(size):
                derivatives[reading, start + at] = 0.0
            for link in range(link_count):
                for at in range(size):
                    drop_ohm = drops_ohm[m, link, start + at] - drops_ohm[n, link, start + at]
                    derivatives[reading, start + at] -= driven[link, at] * drop_ohm
