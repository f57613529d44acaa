"""Draws a map on its specimen. matplotlib is slow to import, so it loads on first use."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import shapely

from app.arrays import FloatArray
from app.inference.assessment import Assessment, Crack, Region
from app.rigs import ErtRig, Rig

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage
    from matplotlib.patches import PathPatch

_LINE_COLOURS = {"crack": "black", "void": "black", "wet_patch": "navy"}
_PICTURE_DPI = 100
_LONGER_SIDE_IN = 6.0


def draw_map(
    axes: Axes,
    rig: Rig,
    maps: FloatArray | None = None,
    *,
    cracks: Sequence[Crack] = (),
    regions: Sequence[Region] = (),
    dead_sensors: Sequence[int] = (),
) -> list[AxesImage]:
    """Draws the specimen, its sensors and what was found on it, with both axes in metres.

    `maps` holds probabilities as [layer, row, column], or [row, column], on any grid over the
    specimen's bounding box. Layer 0 is red and layer 1 blue. Returns each layer's image, for a
    colour bar.
    """
    outline = draw_specimen(axes, rig)
    images = [] if maps is None else _draw_layers(axes, rig, maps, outline)
    for crack in cracks:
        axes.plot(*np.transpose(crack.points_m), color=_LINE_COLOURS["crack"], linewidth=1.3)
    for region in regions:
        axes.fill(*np.transpose(region.outline_m), fill=False, color=_LINE_COLOURS[region.kind])
    _draw_sensors(axes, rig, dead_sensors)
    left, bottom, right, top = _view_m(rig)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="x (m)", ylabel="y (m)")
    return images


def map_png(rig: Rig, assessment: Assessment, title: str) -> bytes:
    """One assessment as a picture, with a title and colour bars."""
    from matplotlib.figure import Figure

    left, bottom, right, top = _view_m(rig)
    size_m = np.array([right - left, top - bottom])
    width_in, height_in = size_m / size_m.max() * _LONGER_SIDE_IN
    # Fixed margins, because a layout engine would draw everything twice.
    page_in = np.array([_LONGER_SIDE_IN + 1.2 + 0.9 * rig.map_layers, max(height_in, 1.8) + 1.3])
    figure = Figure(figsize=tuple(page_in), dpi=_PICTURE_DPI)

    def add_axes(*box_in: float) -> Axes:
        return figure.add_axes(tuple(np.array(box_in) / np.tile(page_in, 2)))

    found = assessment.findings
    images = draw_map(
        add_axes(0.9, 0.6, width_in, height_in),
        rig,
        assessment.maps,
        cracks=found.cracks,
        regions=found.regions or (),
        dead_sensors=found.quality.dead_sensors,
    )
    names = ("void", "wet patch") if rig.damage.areas else ("crack",)
    for index, image in enumerate(images):
        bar = add_axes(width_in + 1.1 + 0.9 * index, 0.6, 0.15, page_in[1] - 1.3)
        figure.colorbar(image, cax=bar, ticks=[0, 0.5, 1], label=f"{names[index]} probability")
    figure.text(0.5, 1 - 0.12 / page_in[1], title, ha="center", va="top", parse_math=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", pil_kwargs={"compress_level": 1})
    return picture.getvalue()


def _view_m(rig: Rig) -> tuple[float, float, float, float]:
    left, bottom, right, top = rig.specimen.region.bounds
    margin_m = 0.04 * rig.specimen.size_m
    return left - margin_m, bottom - margin_m, right + margin_m, top + margin_m


def draw_specimen(axes: Axes, rig: Rig) -> PathPatch:
    """Returns its outline, to clip an image with."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    # A hole stays unfilled only if it winds against the outline.
    rings = shapely.get_rings(shapely.normalize(rig.specimen.region))
    path = Path.make_compound_path(*(Path(np.array(ring.coords), closed=True) for ring in rings))
    outline = PathPatch(path, fill=False, edgecolor="0.25", zorder=2)
    axes.add_artist(PathPatch(path, facecolor="0.93", linewidth=0, zorder=0))
    axes.add_artist(outline)
    return outline


def _draw_layers(axes: Axes, rig: Rig, maps: FloatArray, outline: PathPatch) -> list[AxesImage]:
    from matplotlib.colors import LinearSegmentedColormap

    left, bottom, right, top = rig.specimen.region.bounds
    images = []
    layers = maps.reshape(-1, *maps.shape[-2:])
    for layer, rgb in zip(layers, [(0.9, 0.2, 0.1), (0.1, 0.45, 0.85)], strict=False):
        image = axes.imshow(
            layer,
            cmap=LinearSegmentedColormap.from_list("probability", [(*rgb, 0.0), (*rgb, 1.0)]),
            vmin=0,
            vmax=1,
            origin="lower",
            extent=(left, right, bottom, top),
            interpolation="nearest",
            interpolation_stage="rgba",
            zorder=1,
        )
        image.set_clip_path(outline)
        images.append(image)
    return images


def _draw_sensors(axes: Axes, rig: Rig, dead_sensors: Sequence[int]) -> None:
    first = 1 if isinstance(rig, ErtRig) else 0
    dead = np.isin(np.arange(len(rig.sensors_m)) + first, dead_sensors)
    axes.plot(*rig.sensors_m[~dead].T, "o", color="0.35", markersize=3, label="sensor")
    axes.plot(*rig.sensors_m[dead].T, "X", color="darkorange", markersize=8, label="dead sensor")
