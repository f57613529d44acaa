"""Reads a map as cracks, as regions, or as both, by what its rig looks for."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from app.arrays import FloatArray
from app.inference.assessment import Crack, Region
from app.inference.bundle import Tracing
from app.inference.cracks import trace_cracks
from app.inference.regions import outline_regions
from app.rigs import Rig

# Where one layer maps both, what is this many cells wide is a void, and the rest are cracks.
_VOID_CELLS = 3


@dataclass(frozen=True)
class Flaws:
    cracks: list[Crack]
    regions: list[Region] | None
    """None unless the rig looks for areas."""

    @property
    def is_cracked(self) -> bool:
        """A void counts as a crack, and a wet patch doesn't."""
        return bool(self.cracks) or any(region.kind == "void" for region in self.regions or ())


def find_flaws(maps: FloatArray, rig: Rig, tracing: Tracing, *, is_cracked: bool) -> Flaws:
    """With `is_cracked`, there is a crack or a void among them, however faint the map."""
    if not rig.damage.areas:
        return Flaws(trace_cracks(maps[0], rig, tracing) if is_cracked else [], None)
    if not rig.damage.cracks:
        return Flaws([], outline_regions(maps, rig.grid, tracing, has_void=is_cracked))
    wide = ndimage.grey_opening(maps[0], (_VOID_CELLS, _VOID_CELLS), mode="constant")
    voids = Flaws([], outline_regions(np.stack([wide, maps[1]]), rig.grid, tracing, has_void=False))
    if not is_cracked:
        return voids
    narrow = np.where(ndimage.maximum_filter(wide, 5) > tracing.threshold, 0, maps[0])
    return Flaws(trace_cracks(narrow, rig, tracing, is_sure=not voids.is_cracked), voids.regions)
