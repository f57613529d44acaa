"""Measurements as they are when something is wired, ordered or sent wrongly."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import ValidationError

from app.arrays import FloatArray
from app.inference.ert.orders import pairs_outermost
from app.rigs import ErtRig, Rig
from training.damage import anywhere
from training.scoring.trials import Case

_SWAPS = 4


def noise_like(case: Case, values: FloatArray) -> FloatArray:
    """White noise in the shape of the case's measurement, as loud as these values."""
    rms = np.sqrt(np.mean(values**2), dtype=np.float32)
    return np.asarray(case.rng.standard_normal(case.values.shape, dtype=np.float32) * rms)


def mistakes(case: Case) -> Iterator[tuple[str, FloatArray]]:
    """Those that can be made of the right measurement's values."""
    values, rig = case.values, case.rig
    sensor_axis = 0 if isinstance(rig, ErtRig) else values.ndim - 3
    yield "silence", np.zeros_like(values)
    yield "noise", noise_like(case, values)
    yield "shuffled", case.rng.permutation(values, sensor_axis)
    yield "reverse order", np.flip(values, sensor_axis)
    if isinstance(rig, ErtRig):
        yield "millivolts", values * 1e3
        yield "kilovolts", values / 1e3
        yield "reversed sign", -values
        yield "absolute voltages", values + case.clean_baseline
        yield "pairs outermost", values[pairs_outermost(rig)]
        return
    yield "swapped leads", values.take(_one_swap(len(rig.sensors_m), case.rng), sensor_axis)
    if values.shape[-1] == 2:
        yield "swapped axes", values[..., ::-1]
    samples = np.arange(values.shape[-2])
    halved = np.r_[samples[::2], samples[::-2]][: len(samples)]
    yield "half the sample rate", values.take(halved, axis=-2)
    yield "twice the sample rate", values.take(samples // 2, axis=-2)


def wrong_rigs(rig: Rig, rng: np.random.Generator) -> Iterator[tuple[str, Rig]]:
    """Rigs whose measurements have this one's shape. A name may come several times."""
    for name, tables in _other_tables(rig, rng):
        with suppress(ValidationError):  # Not every rig has such a twin.
            yield name, type(rig).model_validate(rig.model_dump(exclude_unset=True) | tables)


def _other_tables(rig: Rig, rng: np.random.Generator) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(rig, ErtRig):
        stiffer = rig.material.model_copy(update={"young_pa": 1.3**2 * rig.material.young_pa})
        yield "another rig's data", {"material": stiffer}
        return
    placing = {"around_edge", "first_m", "clockwise", "positions_m"}
    electrodes, count = rig.electrodes.model_dump(exclude=placing), len(rig.sensors_m)
    for _ in range(_SWAPS):
        positions_m = rig.sensors_m[_one_swap(count, rng)].tolist()
        yield "swapped leads", {"electrodes": electrodes | {"positions_m": positions_m}}
    # A disc in place of a polygon and a rectangle in place of a disc, with an edge as long.
    edge_m = rig.specimen.region.exterior.length
    rectangle_m = edge_m / 6 * np.array([(0, 0), (2, 0), (2, 1), (0, 1)])
    disc = {"radius_m": edge_m / (2 * np.pi)}
    cracks = rig.damage.cracks
    yield (
        "another rig's data",
        {
            "specimen": {"polygon_m": rectangle_m.tolist()} if rig.specimen.radius_m else disc,
            "material": rig.material.model_dump(exclude={"zones"}),
            "electrodes": electrodes | {"around_edge": count},
            "damage": rig.damage.model_copy(update={"cracks": cracks and anywhere(cracks)}),
        },
    )


def _one_swap(count: int, rng: np.random.Generator) -> list[int]:
    """An order of so many sensors in which any two have changed places."""
    order = list(range(count))
    first, second = rng.choice(count, 2, replace=False)
    order[first], order[second] = order[second], order[first]
    return order
