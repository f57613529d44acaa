"""Rigs that differ from a given one, but whose measurements have the same shape."""

from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from app.rigs import ErtRig, Rig, WaveRig
from training.damage import anywhere

SomeRig = TypeVar("SomeRig", ErtRig, WaveRig)
_PLACING = {"around_edge", "first_m", "clockwise", "positions_m"}


def one_swap(count: int, rng: np.random.Generator) -> list[int]:
    """An order of so many sensors in which any two have changed places."""
    order = list(range(count))
    first, second = rng.choice(count, 2, replace=False)
    order[first], order[second] = order[second], order[first]
    return order


def with_leads_swapped(rig: ErtRig, rng: np.random.Generator) -> ErtRig:
    positions_m = rig.sensors_m[one_swap(len(rig.sensors_m), rng)].tolist()
    electrodes = rig.electrodes.model_dump(exclude=_PLACING) | {"positions_m": positions_m}
    return _with(rig, {"electrodes": electrodes})


def another_rig(rig: Rig) -> Rig | None:
    """A plate whose waves are 30% faster, or a sheet of another shape. None if it can't work."""
    with suppress(ValidationError):
        if isinstance(rig, ErtRig):
            return _reshaped(rig)
        stiffer = rig.material.model_copy(update={"young_pa": 1.3**2 * rig.material.young_pa})
        return _with(rig, {"material": stiffer})
    return None


def _reshaped(rig: ErtRig) -> ErtRig:
    """A disc in place of a polygon, or a rectangle in place of a disc, with an edge as long."""
    edge_m, cracks = rig.specimen.region.exterior.length, rig.damage.cracks
    rectangle = {"polygon_m": (edge_m / 6 * np.array([(0, 0), (2, 0), (2, 1), (0, 1)])).tolist()}
    electrodes = rig.electrodes.model_dump(exclude=_PLACING) | {"around_edge": len(rig.sensors_m)}
    tables = {
        "specimen": rectangle if rig.specimen.radius_m else {"radius_m": edge_m / (2 * np.pi)},
        "material": rig.material.model_dump(exclude={"zones"}),
        "electrodes": electrodes,
        "damage": rig.damage.model_copy(update={"cracks": cracks and anywhere(cracks)}),
    }
    return _with(rig, tables)


def _with(rig: SomeRig, tables: dict[str, Any]) -> SomeRig:
    return rig.model_validate(rig.model_dump(exclude_unset=True) | tables)
