"""Chooses the springs so that a lattice's long waves travel at the material's speeds.

Bars of modulus B on Voronoi facets are in equilibrium under uniform dilation however the
particles lie, so B = E / (1 − ν) gives the bulk modulus exactly. Under uniform shear they give
B / 4, less what a disordered lattice gains by relaxing. The shear springs make up the rest.

Short waves run slow on a lattice. For a burst, the springs are stiffened to make up for that.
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
# The explicit solver's step, in times that a P wave takes from one particle to the next.
_USUAL_STEP = 0.73


def calibrated_springs(lattice: Lattice, material: Plate, speed_ratio: float = 1.0) -> Springs:
    """Springs whose long waves are `speed_ratio` times as fast as the material's."""
    ratio = material.poisson_ratio
    axial_n_m = material.young_pa * material.thickness_m * speed_ratio**2 / (1 - ratio)
    share = np.interp(lattice.jitter**2, _JITTERS**2, _shear_shares(ratio))
    return Springs(lattice, axial_n_m, axial_n_m * float(share))


def tuned_springs(springs: Springs, material: Plate, frequency_hz: float) -> Springs:
    """Gives P and S waves of this frequency the long waves' speeds, on average over directions.

    With x = (k h)² / 12, a regular lattice's P modulus is ¾ B (1 − 5x/6) + G (1 − 3x/4), and its
    S modulus ¼ B (1 − x/2) + G (1 − 3x/4). Central differences divide both by 1 − (ω Δt)² / 12.
    """
    speeds_m_s = np.array([material.p_speed_m_s, material.s_speed_m_s])
    x = (2 * np.pi * frequency_hz * springs.lattice.spacing_m / speeds_m_s) ** 2 / 12
    shares = np.array([[3 / 4, 1], [1 / 4, 1]])
    short = shares * (1 - x[:, None] * [[5 / 6, 3 / 4], [1 / 2, 3 / 4]])
    wanted_n_m = shares @ (springs.axial_n_m, springs.shear_n_m) * (1 - _USUAL_STEP**2 * x[0])
    axial_n_m, shear_n_m = np.linalg.solve(short, wanted_n_m)
    return Springs(springs.lattice, float(axial_n_m), max(float(shear_n_m), 0.0))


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
