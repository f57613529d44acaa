"""Sets a model's thresholds so that they hold on real measurements of the intact specimen.

A threshold only ever rises, and only so far. Measurements that need more are refused, since a
model that accepts anything would call a cracked specimen intact too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from app.inference.bundle import Thresholds
from app.inference.measurement import Baseline, Measurement
from app.inference.model import Model, screen_for
from app.inference.pipeline import assess
from app.inference.screening import BASELINE, SIMULATION, Screen, Screened
from app.rigs import Rig, WaveRig
from training.check.either import check
from training.errors import TrainingError
from training.fit import Run
from training.limits import FIXED, MARGIN
from training.methods import references
from training.real.noise import real_noise
from training.real.repeats import Repeats, whole_quantity
from training.scoring.trials import AddNoise

LEAST_REPEATS = 5
_MOST_REPEATS = {"ert": 1000, "wave": 200}
_CHECKED_REPEATS = 20
# With the margin on top, no limit more than doubles.
_LOOSENINGS = (1.0, 1.25, 1.6)
_MOST_PROBABILITY = 0.99
# The threshold's odds over the highest that a real measurement reached, as a logarithm.
_LOGIT_MARGIN = 1.0
_OFFERED_BASELINES = 8
_ADVICE = (
    "Leave it out if it is faulty. Otherwise run `fissura-train check` on these files, "
    "and put what it says in the rig."
)


@dataclass(frozen=True)
class _Post:
    """One real measurement, as the server would get it."""

    name: str
    measurement: Measurement
    baselines: Sequence[Baseline]

    def screened(self, screen: Screen) -> Screened:
        return screen.screen(self.measurement, self.baselines)


class RealIntact:
    def __init__(self, rig: Rig, repeats: Repeats) -> None:
        """Refuses in seconds what can be seen not to fit the rig before any training."""
        self._rig, self.count = rig, len(repeats.values)
        if not LEAST_REPEATS <= self.count <= _MOST_REPEATS[rig.method]:
            raise TrainingError(
                f"--intact: expected {LEAST_REPEATS} to {_MOST_REPEATS[rig.method]} measurements, "
                f"got {self.count}. They must show the instrument's noise and drift"
            )
        _require_no_copies(repeats)
        _require_the_rig(rig, repeats)
        self._posts = list(_posts(rig, repeats))

    def limits_for(self, run: Run) -> Thresholds:
        """The run's limits, loosened no more than these measurements need."""
        usual = run.limits.misfit
        factors = {name: _LOOSENINGS[-1] for name in usual if name not in FIXED}

        def screen_with(factors: Mapping[str, float]) -> Screen:
            limits = {name: limit * factors.get(name, 1) for name, limit in usual.items()}
            return screen_for(run.rig, run.arrays, limits)

        loosest, strictest = screen_with(factors), screen_with({})
        troubled, change = [], dict(run.limits.change)
        for post in self._posts:
            best = _require_assessable(post, post.screened(loosest))
            if _trouble(post.screened(strictest)) > _trouble(best):
                troubled.append((post, _trouble(best)))
            if best.change > _LOOSENINGS[-1] * run.limits.change[best.reference]:
                raise TrainingError(
                    f"--intact: {post.name} differs from its {best.reference} by far more than "
                    f"the rig's noise and drift allow. {_ADVICE}"
                )
            change[best.reference] = max(change[best.reference], MARGIN * best.change)
        for name in factors:
            for factor in _LOOSENINGS:
                screen = screen_with(factors | {name: factor})
                if all(_trouble(post.screened(screen)) <= least for post, least in troubled):
                    factors[name] = factor
                    break
        raised = {name: MARGIN * f * usual[name] for name, f in factors.items() if f > 1}
        return run.limits.model_copy(update={"misfit": usual | raised, "change": change})

    def thresholds_for(self, model: Model) -> Thresholds:
        """The model's own, raised until it calls none of these measurements cracked."""
        thresholds = model.card.thresholds
        above = dict(thresholds.crack_probability)
        for post in self._posts:
            screened = _require_assessable(post, post.screened(model.screen))
            assert screened.inputs
            probability = float(model.session.run(screened.inputs)[1][0])
            if not probability <= max(
                _MOST_PROBABILITY, thresholds.crack_probability[screened.reference]
            ):
                raise _looks_cracked(post, screened.reference)
            needed = float(expit(logit(min(probability, _MOST_PROBABILITY)) + _LOGIT_MARGIN))
            above[screened.reference] = max(above[screened.reference], needed)
        thresholds = thresholds.model_copy(update={"crack_probability": above})
        raised = replace(model, card=model.card.model_copy(update={"thresholds": thresholds}))
        for post in self._posts:  # A map can show a void whatever the probability.
            if assess(raised, post.measurement, post.baselines).findings.verdict == "cracked":
                raise _looks_cracked(post, BASELINE if post.baselines else SIMULATION)
        return thresholds

    def noise_for(self, model: Model) -> AddNoise:
        used = [(post, post.screened(model.screen).baseline) for post in self._posts]
        pairs = [(post.measurement.values, baseline.values) for post, baseline in used if baseline]
        if not pairs:
            raise TrainingError("--intact: none of these records matches another as its baseline")
        return real_noise(self._rig, pairs)


def _posts(rig: Rig, repeats: Repeats) -> Iterator[_Post]:
    """Each against the oldest, as in service, and against one half-way round, for more pairs."""
    values, count = repeats.values, len(repeats.values)
    has_unknown_source = isinstance(rig, WaveRig) and len(rig.sources) > rig.shots
    for index, name in enumerate(repeats.names):
        measurement = Measurement(whole_quantity(rig), values[index])
        others = [other for other in range(count) if other != index]
        if SIMULATION in references(rig):
            yield _Post(name, measurement, [])
        if has_unknown_source:
            yield _Post(
                name, measurement, [Baseline(values[i]) for i in others[:_OFFERED_BASELINES]]
            )
            continue
        for other in sorted({others[0], (index + count // 2) % count}):
            both = f"{name} (with {repeats.names[other]} as its baseline)"
            yield _Post(both, measurement, [Baseline(values[other])])


def _require_no_copies(repeats: Repeats) -> None:
    first: dict[int, int] = {}
    for index, values in enumerate(repeats.values):
        if (same := first.setdefault(hash(values.tobytes()), index)) != index:
            raise TrainingError(
                f"--intact: {repeats.names[index]} is a copy of {repeats.names[same]}, "
                "and so shows no noise"
            )


def _require_the_rig(rig: Rig, repeats: Repeats) -> None:
    report = check(rig, repeats.values[:_CHECKED_REPEATS])
    # A model does without a dead sensor, and says so.
    problems = [fault.text for fault in report.faults if fault.kind in ("swapped", "reversed")]
    if not report.fits:
        problems.append(f"They misfit its simulation by {report.misfit_fitted:.0%}.")
    if problems:
        raise TrainingError(
            f"--intact: the measurements don't fit the rig. {' '.join(problems)} "
            "`fissura-train check` says more."
        )


def _require_assessable(post: _Post, screened: Screened) -> Screened:
    if screened.inputs is None or screened.doubt:
        reason = screened.doubt or " ".join(screened.issues)
        raise TrainingError(f"--intact: {post.name} can't be assessed. {reason} {_ADVICE}")
    return screened


def _trouble(screened: Screened) -> float:
    """How many sensors screening left out, or infinite if it would answer nothing."""
    return np.inf if screened.inputs is None or screened.doubt else screened.lost_sensors


def _looks_cracked(post: _Post, reference: str) -> TrainingError:
    return TrainingError(
        f"--intact: {post.name} looks cracked against its {reference}, and no threshold could "
        f"pass it and still find cracks. {_ADVICE}"
    )
