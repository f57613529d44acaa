"""What a model says to measurements that are faulty, wrong, or beyond what it was taught."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import get_args

import numpy as np
import shapely
from shapely.ops import substring

from app.arrays import FloatArray
from app.inference.assessment import Verdict
from app.inference.model import Model
from app.rigs import ErtRig, Rig
from training.damage import Crack, Damage, anywhere, draw_crack, draw_one, largest_size_m
from training.ert.drift import Drift
from training.methods import references
from training.scoring.trials import Case, Losses, Trials, cases
from training.simulator import Stream


def drifted(case: Case) -> Case:
    """An ERT case after temperature and contacts have moved. A wave case stays as it is."""
    if not isinstance(case.rig, ErtRig):
        return case
    moved_v = Drift(case.rig).apply(case.clean[None], case.clean_baseline[None], case.rng)
    return replace(case, clean=moved_v[0])


def measure_stress(model: Model, trials: Trials) -> dict[str, object]:
    """Verdicts' shares for each kind of trouble, without a wave baseline."""
    rig, reference, losses = model.rig, references(model.rig)[0], Losses(model.rig)
    wrong: dict[str, Counter[Verdict]] = defaultdict(Counter)
    named: list[bool] = []
    for case in cases(rig, Stream.TEST, trials, _draw_plain, part=1):
        for name, values in _mistakes(case):
            wrong[name][case.assess(model, reference, values).findings.verdict] += 1
        sensor = int(case.rng.integers(len(rig.sensors_m)))
        junk = losses.readings_of(np.arange(len(rig.sensors_m)) == sensor)
        values = np.where(junk, _noise(case, _rms(case.clean_baseline)), case.values)
        dead = case.assess(model, reference, values).findings.quality.dead_sensors
        named.append(dead == [sensor + isinstance(rig, ErtRig)])
    beyond = {
        name: Counter(
            case.assess(model, reference).findings.verdict
            for case in cases(rig, Stream.TEST, trials.share(0.5), draw, part)
        )
        for part, (name, draw) in enumerate(_BEYOND.items() if rig.damage.cracks else (), start=2)
    }
    return {
        "junk_sensor_named_alone": float(np.mean(named)),
        "wrong_measurements": {name: _shares(counts) for name, counts in wrong.items()},
        "beyond_the_range": {name: _shares(counts) for name, counts in beyond.items()},
    }


def _shares(counts: Counter[Verdict]) -> dict[str, float]:
    return {verdict: counts[verdict] / counts.total() for verdict in get_args(Verdict)}


def _rms(values: FloatArray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _noise(case: Case, rms: float) -> FloatArray:
    return case.rng.standard_normal(case.values.shape, dtype=np.float32) * np.float32(rms)


def _mistakes(case: Case) -> Iterator[tuple[str, FloatArray]]:
    values, rig = case.values, case.rig
    yield "silence", np.zeros_like(values)
    yield "noise", _noise(case, _rms(values))
    yield "shuffled", case.rng.permutation(values)
    yield "reverse order", values[::-1]
    if isinstance(rig, ErtRig):
        yield "millivolts", values * 1e3
        yield "kilovolts", values / 1e3
        yield "reversed sign", -values
        yield "absolute voltages", values + case.clean_baseline
        yield "pairs outermost", values.reshape(len(rig.readings.injections), -1).T.ravel()
        return
    order = np.arange(len(values))
    pair = case.rng.choice(order, min(2, len(order)), replace=False)
    order[pair] = pair[::-1]
    yield "swapped leads", values[order]
    yield "swapped axes", values[..., ::-1]
    yield (
        "half the sample rate",
        np.concatenate([values[:, ::2], values[:, ::-2]], axis=1)[:, : values.shape[1]],
    )
    yield "twice the sample rate", values.repeat(2, axis=1)[:, : values.shape[1]]


def _draw_plain(rig: Rig, rng: np.random.Generator) -> Damage:
    """Damage that stands well above the noise."""
    return draw_one(rig, largest_size_m(rig) * rng.uniform(0.3, 1), rng)


def _draw_many(rig: Rig, rng: np.random.Generator) -> Damage:
    assert rig.damage.cracks
    count = 2 * rig.damage.cracks.count[1] + 1
    return Damage(tuple(_draw_plain(rig, rng).cracks[0] for _ in range(count)))


def _draw_through(rig: Rig, rng: np.random.Generator) -> Damage:
    """From edge to edge."""
    start_m, *_, end_m = _draw_plain(rig, rng).cracks[0].points_m
    reach_m = 2 * rig.specimen.size_m * (end_m - start_m) / np.linalg.norm(end_m - start_m)
    line = shapely.LineString([start_m - reach_m, start_m + reach_m]) & rig.specimen.region
    return Damage(tuple(Crack(shapely.get_coordinates(part)) for part in shapely.get_parts(line)))


def _draw_unexpected(rig: Rig, rng: np.random.Generator) -> Damage:
    """Anywhere, in any direction, and not cut short by an edge."""
    assert rig.damage.cracks
    length_m = 0.5 * largest_size_m(rig)
    cracks = anywhere(rig.damage.cracks).model_copy(update={"length_m": (length_m, length_m)})
    drawn = [draw_crack(cracks, rig.specimen.region, rng) for _ in range(4)]
    return Damage((max(drawn, key=lambda crack: shapely.LineString(crack.points_m).length),))


def _draw_partly_closed(rig: Rig, rng: np.random.Generator) -> Damage:
    """A crack whose faces touch in three places, over nearly a third of its length."""
    line = shapely.LineString(_draw_plain(rig, rng).cracks[0].points_m)
    parts = [
        substring(line, start, start + 0.175, normalized=True) for start in np.arange(4) * 0.275
    ]
    return Damage(tuple(Crack(shapely.get_coordinates(part)) for part in parts))


_BEYOND: dict[str, Callable[[Rig, np.random.Generator], Damage]] = {
    "more cracks": _draw_many,
    "a longer crack": lambda rig, rng: draw_one(rig, 1.6 * largest_size_m(rig), rng),
    "a crack right through": _draw_through,
    "a crack where none is expected": _draw_unexpected,
    "a partly closed crack": _draw_partly_closed,
}
