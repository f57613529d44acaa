"""The wave paper's own figures: wave fields, the two thresholds, and crack size."""

import numpy as np
from matplotlib.figure import Figure

from app.arrays import FloatArray
from app.rigs import WaveRig
from training.damage import Crack, Damage
from training.papers.figures import page
from training.papers.wave_tables import BINARISING, LEAST_SIZES, Result
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate

_FRAME_SAMPLES = np.arange(1, 7) * 100
_CRACKED = Damage((Crack(np.array([[0.035, 0.07], [0.06, 0.04]]), width_m=0.001),))
# The damage, source and component of the paper's figures 8, 9 and 10.
_SCENES = {
    "intact, $u_x$": (Damage(), 0, 0),
    "cracked, $u_x$": (_CRACKED, 0, 0),
    "cracked, $u_y$": (_CRACKED, 1, 1),
}


def fields_figure(rig: WaveRig) -> Figure:
    solver = ExplicitSolver(build_plate(rig, np.random.default_rng(0)))
    lattice, times_s = solver.plate.lattice, _FRAME_SAMPLES / rig.record.sample_rate_hz
    figure, grid = page(len(_SCENES), len(times_s), 5.2)
    for row, (name, (damage, source, component)) in zip(grid, _SCENES.items(), strict=True):
        frames_m = solver.frames(damage, source, times_s.tolist())[..., component]
        limit_m = np.nanquantile(np.abs(frames_m), 0.98)
        for axes, frame_m in zip(row, frames_m, strict=True):
            by_triangle_m = frame_m[lattice.triangles].mean(axis=1)
            style = {"cmap": "RdBu_r", "vmin": -limit_m, "vmax": limit_m}
            axes.tripcolor(*lattice.nodes_m.T, lattice.triangles, facecolors=by_triangle_m, **style)
            axes.set(xticks=[], yticks=[], aspect="equal", xmargin=0, ymargin=0, facecolor="black")
        row[0].set_ylabel(name)
    for axes, time_s in zip(grid[0], times_s, strict=True):
        axes.set_title(f"{time_s * 1e6:.0f} µs", fontsize="medium")
    return figure


def thresholds_figure(result: Result) -> Figure:
    """The paper's figure 14."""
    figure, ((counted, summed),) = page(1, 2, 3.2)
    ious = [result.overlap(threshold).case_ious for threshold in BINARISING]
    labels = [f"$T_{{bin}}$ = {threshold}" for threshold in BINARISING]
    counted.hist(ious, np.linspace(0, 1, 11), label=labels)
    counted.set(xlabel="IoU", ylabel="test samples")
    counted.legend(fontsize="small", ncols=2)
    for each in ious:
        summed.ecdf(each)
    summed.set(xlabel="IoU", ylabel="share of samples up to this IoU")
    return figure


def sizes_figure(result: Result, training_sizes: FloatArray) -> Figure:
    """The paper's figures 16, 17 and 18."""
    figure, ((spread, by_size, kept),) = page(1, 3, 3.0)
    sizes, label = result.test.sizes, "crack size (share of 100 × 100 cells)"
    spread.hist([training_sizes, sizes], density=True, label=["training", "test"])
    spread.set(xlabel=label, ylabel="density")
    spread.legend()
    by_size.plot(sizes, result.overlap().case_ious, ".", alpha=0.5)
    by_size.set(xlabel=label, ylabel="IoU")
    kept.plot(LEAST_SIZES, [result.accuracy(sizes >= least) for least in LEAST_SIZES], "o-")
    kept.set(xlabel="least crack size counted", ylabel="accuracy", ylim=(0, 1))
    return figure
