"""Draws a specimen with its sensors' numbers, its damage or its sensitivity."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from scipy.interpolate import RBFInterpolator

from app.arrays import FloatArray
from app.drawing import draw_map, draw_specimen
from app.rigs import ErtRig, Grid, Rig, WaveRig
from training.damage import Damage
from training.sensitivity import Sensitivity

_EDGE_STYLES = {"clamped": ("black", 5), "absorbing": ("mediumseagreen", 5), "free": ("0.85", 6)}
_FIELD_CELLS = 96


def shape_of(rig: Rig, width_in: float) -> tuple[float, float]:
    """A panel's width and height that suit the specimen."""
    width_m, height_m = rig.specimen.extent_m
    return width_in, width_in * float(np.clip(height_m / width_m, 0.35, 1.3))


def draw_wiring(axes: Axes, rig: Rig) -> None:
    """The sensors with their numbers, and what drives the specimen."""
    draw_map(axes, rig)
    first = 1 if isinstance(rig, ErtRig) else 0
    size = 10 if len(rig.sensors_m) <= 32 else 7
    for number, (place_m, way) in enumerate(zip(rig.sensors_m, _inwards(rig), strict=True), first):
        axes.annotate(
            str(number),
            tuple(place_m),
            tuple(1.2 * size * way),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=size,
        )
    if isinstance(rig, ErtRig):
        _draw_first_reading(axes, rig)
    else:
        _draw_edges(axes, rig)
        _draw_sources(axes, rig)
    lines, labels = axes.get_legend_handles_labels()
    named = {
        label: line for label, line in zip(labels, lines, strict=True) if "sensor" not in label
    }
    axes.legend(
        named.values(),
        named,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4.5,
        fontsize=9,
    )


def _inwards(rig: Rig) -> FloatArray:
    """For each sensor, a unit vector along which its number stands clear of the edge."""
    angles = np.radians(np.arange(45, 405, 15))
    ways = np.column_stack([np.cos(angles), np.sin(angles)])
    step_m, region = 0.03 * rig.specimen.size_m, rig.specimen.region
    spots = shapely.points(rig.sensors_m[:, None] + step_m * ways)
    depth = shapely.distance(region.boundary, spots) * shapely.contains(region, spots) / step_m
    return np.asarray(ways[np.minimum(depth, 0.999).argmax(axis=1)])


def _draw_first_reading(axes: Axes, rig: ErtRig) -> None:
    a, b, m, n = rig.readings.electrode_indices[0]
    for pair, style, label in (
        ([a, b], "r-", f"first reading: current in at {a + 1}, out at {b + 1}"),
        ([m, n], "b--", f"first reading: U[{m + 1}] − U[{n + 1}]"),
    ):
        axes.plot(*rig.sensors_m[pair].T, style, marker="o", fillstyle="none", label=label)


def _draw_edges(axes: Axes, rig: WaveRig) -> None:
    edges, (outline, *holes) = rig.edges, shapely.get_rings(rig.specimen.region)
    rings = [(edges.outline, outline), *((edges.holes, hole) for hole in holes)]
    lines: list[tuple[str, FloatArray]] = [
        (kind, shapely.get_coordinates(ring)) for kind, ring in rings if kind != "free"
    ]
    lines += [(kind, np.array(ends)) for kind, each in edges.stretches_m.items() for ends in each]
    for kind, points_m in lines:
        colour, width = _EDGE_STYLES[kind]
        axes.plot(*points_m.T, color=colour, linewidth=width, zorder=1, label=f"{kind} edge")


def _draw_sources(axes: Axes, rig: WaveRig) -> None:
    axes.plot(*rig.sources_m.T, "ro", fillstyle="none", markersize=9, label="source")
    for source in rig.sources:
        if source.direction:
            step_m = (
                0.07
                * rig.specimen.size_m
                * np.divide(source.direction, np.hypot(*source.direction))
            )
            tip_m = tuple(source.position_m + step_m)
            axes.annotate(
                "", tip_m, source.position_m, arrowprops={"arrowstyle": "->", "color": "r"}
            )


def draw_damage_on(axes: Axes, damage: Damage, colour: str | None = None) -> None:
    """By default in the maps' own colours: red, and blue for a wet patch."""
    for crack in damage.cracks:
        axes.plot(*crack.points_m.T, color=colour or "firebrick", linewidth=1.8)
    for area in damage.areas:
        is_wet = area.kind == "wet_patch"
        axes.fill(
            *area.outline_m.T,
            color=colour or ("royalblue" if is_wet else "firebrick"),
            alpha=0.5,
            hatch="..." if is_wet else None,
        )


def draw_sensitivity(axes: Axes, rig: Rig, sensitivity: Sensitivity) -> None:
    draw_map(axes, rig)
    grid = Grid(rig.specimen.region, _FIELD_CELLS, _FIELD_CELLS)
    centres_m = np.stack(np.meshgrid(grid.x_m, grid.y_m), axis=-1).reshape(-1, 2)
    ratios = np.maximum(sensitivity.signal_to_noise, 0.1)
    # Smoothing evens out how each small flaw happens to lie on the mesh.
    scale_m = rig.specimen.size_m
    field = RBFInterpolator(
        sensitivity.places_m / scale_m, np.log(ratios), kernel="linear", smoothing=0.03
    )
    left, bottom, right, top = rig.specimen.region.bounds
    image = axes.imshow(
        np.exp(field(centres_m / scale_m)).reshape(grid.shape),
        # The colours have a fixed meaning at the low end, where a flaw is lost in the noise.
        norm=LogNorm(3, max(100, float(np.quantile(ratios, 0.95)))),
        origin="lower",
        extent=(left, right, bottom, top),
        interpolation="bilinear",
        zorder=1,
    )
    image.set_clip_path(draw_specimen(axes, rig))
    axes.set(title=f"Sensitivity to {sensitivity.flaw}")
    assert axes.figure
    axes.figure.colorbar(
        image,
        ax=axes,
        extend="both",
        shrink=0.8,
        label="signal over noise (under 10 is a blind spot)",
    )
