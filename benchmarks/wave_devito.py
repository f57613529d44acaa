"""The peer of `wave_speed`: a square plate, clamped along the bottom, in Devito.

Run by a Python that has Devito, as `wave_devito.py PROBLEM.npz TRACES.npy`. It prints Devito's
version and the seconds of CPU that a further march takes.

The grid is Virieux's, of second order: normal stresses at cell centres, shear stress at corners,
and displacements on faces. The material is held in arrays, as it must be to hold a crack.
"""

import sys
import time
import timeit
from collections.abc import Mapping
from typing import Any

import devito
import numpy as np


def material(grid: devito.Grid, problem: Mapping[str, Any]) -> list[devito.Function]:
    """Coefficients with the spacing and step folded in. The last row and column are vacuum."""
    cells, ratio = int(problem["cells"]), float(problem["poisson_ratio"])
    courant = problem["p_speed_m_s"] * problem["step_s"] * cells / problem["side_m"]
    names = "normal", "shear", "yield_x", "yield_y"
    normal, shear, yield_x, yield_y = (devito.Function(name=n, grid=grid) for n in names)
    normal.data[:cells, :cells] = courant**2
    shear.data[1:cells, :cells] = courant**2 * (1 - ratio) / 2
    shear.data[:, 0] *= 2  # The clamp is half a cell below the first row.
    yield_x.data[:, :cells] = yield_y.data[:cells, 1:] = 1
    yield_x.data[0, :cells] = yield_x.data[cells, :cells] = yield_y.data[:cells, cells] = 2
    return [normal, shear, yield_x, yield_y]


def main() -> None:
    problem = dict(np.load(sys.argv[1]))
    cells, side_m, force_n = int(problem["cells"]), float(problem["side_m"]), problem["force_n"]
    spacing_m, ratio = side_m / cells, float(problem["poisson_ratio"])
    grid = devito.Grid(shape=(cells + 1, cells + 1), extent=(side_m, side_m))
    (x, y), t = grid.dimensions, grid.stepping_dim
    normal, shear, yield_x, yield_y = material(grid, problem)
    u, v = (devito.TimeFunction(name=name, grid=grid, time_order=2) for name in "uv")
    xx, yy, xy = (devito.Function(name=name, grid=grid) for name in ("xx", "yy", "xy"))

    def points(name: str, positions_m: np.ndarray) -> devito.SparseTimeFunction:
        return devito.SparseTimeFunction(
            name=name, grid=grid, npoint=len(positions_m), nt=len(force_n), coordinates=positions_m
        )

    source = points("source", problem["source_m"][None] - (0, spacing_m / 2))
    source.data[:, 0] = force_n
    along_x = points("along_x", problem["receivers_m"] - (0, spacing_m / 2))
    along_y = points("along_y", problem["receivers_m"] - (spacing_m / 2, 0))
    stretch_x, stretch_y = u[t, x + 1, y] - u, v[t, x, y + 1] - v
    operator = devito.Operator(
        [
            devito.Eq(xx, normal * (stretch_x + ratio * stretch_y)),
            devito.Eq(yy, normal * (stretch_y + ratio * stretch_x)),
            devito.Eq(xy, shear * (u - u[t, x, y - 1] + v - v[t, x - 1, y])),
            devito.Eq(
                u.forward, 2 * u - u.backward + yield_x * (xx - xx[x - 1, y] + xy[x, y + 1] - xy)
            ),
            devito.Eq(
                v.forward, 2 * v - v.backward + yield_y * (yy - yy[x, y - 1] + xy[x + 1, y] - xy)
            ),
            source.inject(u.forward, source * yield_x),
            along_x.interpolate(u),
            along_y.interpolate(v),
        ]
    )

    def march() -> None:
        u.data[:] = v.data[:] = 0
        operator.apply(time_m=0, time_M=len(force_n) - 1)

    # The median leaves out the first call's compiling.
    seconds = np.median(timeit.repeat(march, timer=time.process_time, number=1, repeat=15))
    unit_m = problem["step_s"] ** 2 / (problem["density_kg_m2"] * spacing_m**2)
    np.save(sys.argv[2], unit_m * np.stack([along_x.data.T, along_y.data.T], axis=2))
    print(devito.__version__, seconds)


if __name__ == "__main__":
    main()
