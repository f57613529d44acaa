"""What damage does to the links of a sheet's elements."""

from functools import cached_property

import numpy as np
import shapely

from app.arrays import FloatArray
from training.damage import Area, Crack, Damage
from training.ert.areas import AreaCover
from training.ert.cracks import CrackCutter
from training.ert.elements import Elements

RESIDUE = 1e-6
"""The share of its conductance that a crack or a void keeps, so that an island has a potential."""


class DamagedSheet:
    """Lays one damage after another on the same elements."""

    def __init__(self, elements: Elements, region: shapely.Polygon) -> None:
        self._elements = elements
        self._region = region

    def links(self, damage: Damage) -> FloatArray:
        """Shape [element, pair]: each link's conductance over the intact sheet's."""
        links = self._elements.links.copy()
        cracks, areas = list(damage.cracks), list(damage.areas)
        for index, crack in enumerate(cracks):
            # The band of crossed triangles can't hold a wider crack, so a void takes its width.
            if crack.width_m > self._cutter.spacing_m:
                cracks[index] = Crack(crack.points_m)
                areas.append(_as_void(crack))
        if cracks:
            self._cut(links, cracks)
        for area in areas:
            self._cover(links, area)
        return links

    def _cut(self, links: FloatArray, cracks: list[Crack]) -> None:
        """A quadratic element that a crack crosses is replaced by its four linear pieces."""
        shape = self._elements.shape
        piece_links, pieces = self._cutter.cut(cracks)
        cut = pieces // len(shape.pieces)
        left = piece_links.reshape(len(links), -1)[cut] @ shape.piece_sides
        links[cut] = left + RESIDUE * links[cut]

    def _cover(self, links: FloatArray, area: Area) -> None:
        """Mixes the area with the sheet in each element, by the share covered.

        Current runs along the rim of a void, so there the two conduct side by side. It runs
        into the rim of a wet patch, so there they conduct in series.
        """
        shares = self._area_cover.shares(area.outline_m)
        if (pieces := len(self._elements.shape.pieces)) > 1:
            shares = shares.reshape(-1, pieces).mean(axis=1)
        covered = np.flatnonzero(shares > 0)
        share, ratio = shares[covered], max(area.conductance_ratio, RESIDUE)
        mixed = 1 - share + share * ratio if ratio < 1 else 1 / (1 - share + share / ratio)
        links[covered] = links.take(covered, axis=0) * mixed[:, None]

    @cached_property
    def _cutter(self) -> CrackCutter:
        return CrackCutter(self._elements.pieces, self._region)

    @cached_property
    def _area_cover(self) -> AreaCover:
        return AreaCover(self._elements.pieces)


def _as_void(crack: Crack) -> Area:
    slit = shapely.LineString(crack.points_m).buffer(crack.width_m / 2, 2, cap_style="flat")
    return Area("void", shapely.get_coordinates(slit))
