"""What a model says to measurements that are faulty, wrong, or beyond what it was taught."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import get_args

import numpy as np

from app.inference.assessment import Verdict
from app.inference.model import Model
from app.inference.wave.paths import needs_baseline
from app.rigs import ErtRig
from training.ert.drift import Drift
from training.methods import references
from training.scoring.beyond import beyond_the_range, draw_plain
from training.scoring.mistakes import mistakes, noise_like, wrong_rigs
from training.scoring.trials import Case, Losses, Trials, cases
from training.simulator import Stream
from training.wave.variation import drifted_measurement

_FIRST_WRONG_RIG_PART = 20


def drifted(case: Case) -> Case:
    """A case after temperature and sensors have moved. A dense wave array's stays as it is."""
    if not isinstance(case.rig, ErtRig):
        if not needs_baseline(case.rig):
            return case
        return replace(case, clean=drifted_measurement(case.rig, case.clean, case.rng))
    moved_v = Drift(case.rig).apply(case.clean[None], case.clean_baseline[None], case.rng)
    return replace(case, clean=moved_v[0])


def measure_stress(model: Model, trials: Trials) -> dict[str, object]:
    """Verdicts' shares for each kind of trouble, without a wave baseline if the rig can."""
    rig, reference, losses = model.rig, references(model.rig)[0], Losses(model.rig)
    wrong: dict[str, Counter[Verdict]] = defaultdict(Counter)
    named: list[bool] = []
    for case in cases(rig, Stream.TEST, trials, draw_plain, part=1):
        for name, values in mistakes(case):
            wrong[name][case.assess(model, reference, values).findings.verdict] += 1
        sensor = int(case.rng.integers(len(rig.sensors_m)))
        junk = losses.readings_of(np.arange(len(rig.sensors_m)) == sensor)
        values = np.where(junk, noise_like(case, case.clean_baseline), case.values)
        dead = case.assess(model, reference, values).findings.quality.dead_sensors
        named.append(dead == [sensor + isinstance(rig, ErtRig)])
    beyond = {
        name: Counter(
            case.assess(model, reference).findings.verdict
            for case in cases(rig, Stream.TEST, trials.share(0.5), draw, part)
        )
        for part, (name, draw) in enumerate(beyond_the_range(rig).items(), start=2)
    }
    few = replace(trials, count=max(trials.count // 10, 1))
    others = wrong_rigs(rig, Stream.TEST.generator(trials.seed, 1 << 40))
    for part, (name, other) in enumerate(others, start=_FIRST_WRONG_RIG_PART):
        for case in cases(other, Stream.TEST, few, draw_plain, part):
            wrong[name][case.assess(model, reference).findings.verdict] += 1
    return {
        "junk_sensor_named_alone": float(np.mean(named)),
        "wrong_measurements": {name: _shares(counts) for name, counts in wrong.items()},
        "beyond_the_range": {name: _shares(counts) for name, counts in beyond.items()},
    }


def _shares(counts: Counter[Verdict]) -> dict[str, float]:
    return {verdict: counts[verdict] / counts.total() for verdict in get_args(Verdict)}
