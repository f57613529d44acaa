"""Chooses the springs so that a lattice's long waves travel at the material's speeds.

Bars of modulus B on Voronoi facets are in equilibrium under uniform dilation however the
particles lie, so B = E / (1 − ν) gives the bulk modulus exactly. Under uniform shear they give
B / 4, less what a disordered lattice gains by relaxing. The shear springs make up the rest.
"""

from functools import cache

import numpy as np
import shapely
from scipy.sparse.linalg import spsolve

from app.rigs.wave import Plate
from training.wave.lattice import Lattice, draw_lattice
from training.wave.springs import Springs

MAX_JITTER = 0.2
_JITTERS = np.array([0.0, 0.1, 0.15, MAX_JITTER])
_PATCH_NODES = 2000
_HELD_DEPTH = 3.0  # In spacings. It takes in the seam at the patch's edge.
_ROUNDS = 3


def calibrated_springs(lattice: Lattice, material: Plate, speed_ratio: float = 1.0) -> Springs:
    """Springs whose long waves are `speed_ratio` times as fast as the material's."""
    ratio = material.poisson_ratio
    axial_n_m = material.young_pa * material.thickness_m * speed_ratio**2 / (1 - ratio)
    share = np.interp(lattice.jitter**2, _JITTERS**2, _shear_shares(ratio))
    return Springs(lattice, axial_n_m, axial_n_m * float(share))


@cache
def _shear_shares(poisson_ratio: float) -> tuple[float, ...]:
    """The shear springs' modulus over the bars', at each of the jitters."""
    regular = (1 - poisson_ratio) / (2 * (1 + poisson_ratio)) - 1 / 4
    shares = [max(regular, 0.0)]
    for jitter in _JITTERS[1:]:
        patch = draw_lattice(
            shapely.box(0, 0, 1, 1), _PATCH_NODES, jitter, np.random.default_rng(0)
        )
        share = shares[-1]
        for _ in range(_ROUNDS):
            share = max(regular + _relaxation_n_m(Springs(patch, 1.0, share)), 0.0)
        shares.append(share)
    return tuple(shares)


def _relaxation_n_m(springs: Springs) -> float:
    """The shear modulus that a unit square loses when its inner particles find equilibrium."""
    lattice = springs.lattice
    x, y = lattice.nodes_m.T
    inner = np.abs(lattice.nodes_m - 0.5).max(axis=1) < 0.5 - _HELD_DEPTH * lattice.spacing_m
    free = np.flatnonzero(inner.repeat(2))
    unit_shears = np.stack([np.column_stack([y, x]).ravel(), np.column_stack([x, -y]).ravel()]) / 2
    stiffness = springs.matrix()[free]
    unbalanced = stiffness @ unit_shears.T
    relaxed = spsolve(stiffness[:, free].tocsc(), unbalanced)
    return float((unbalanced * relaxed).sum(axis=0).mean() / lattice.cell_area_m2[inner].sum())
