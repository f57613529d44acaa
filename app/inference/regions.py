"""Outlines voids and wet patches on a map's two layers."""

import numpy as np
import shapely
from contourpy import contour_generator

from app.arrays import FloatArray
from app.inference.assessment import Region
from app.inference.bundle import Tracing
from app.rigs import Grid
from app.rigs.damage import AreaKind


def outline_regions(
    maps: FloatArray, grid: Grid, tracing: Tracing, *, has_void: bool
) -> list[Region]:
    """Every area above the threshold, largest first. With `has_void`, the likeliest at least."""
    level = tracing.threshold
    if has_void and maps[0].max() <= level:
        level = 0.8 * float(maps[0].max())
    regions = _outline(maps[0], grid, level, "void")
    regions += _outline(maps[1], grid, tracing.threshold, "wet_patch")
    return sorted(regions, key=lambda region: -region.area_m2)


def _outline(layer: FloatArray, grid: Grid, level: float, kind: AreaKind) -> list[Region]:
    if layer.max() <= level:
        return []
    regions = []
    # The frame of zeros closes each contour. A hole's runs clockwise, and is left out.
    for contour in contour_generator(z=np.pad(layer, 1)).lines(level):
        ring = shapely.LinearRing(grid.origin_m + (np.array(contour) - 0.5) * grid.cell_m)
        if ring.is_ccw:
            inside = layer[grid.cells_in([shapely.get_coordinates(ring)])]
            region = Region(
                kind=kind,
                outline_m=grid.rounded(shapely.get_coordinates(grid.simplified(ring))).tolist(),
                area_m2=float(f"{shapely.Polygon(ring).area:.4g}"),
                probability=round(float(inside.max(initial=level)), 4),
            )
            regions.append(region)
    return regions
