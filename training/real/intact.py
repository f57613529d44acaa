"""Sets a model's thresholds so that they hold on real measurements of the intact specimen.

A threshold only ever rises, and only so far. Measurements that need more are refused, since a
model that accepts anything would call a cracked specimen intact too.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from app.inference.bundle import Thresholds
from app.inference.measurement import Baseline, Measurement
from app.inference.model import Model, screen_for
from app.inference.pipeline import assess
from app.inference.screening import BASELINE, SIMULATION, Screen, Screened
from app.rigs import ErtRig, Rig, WaveRig
from training.check.either import check
from training.check.report import Report
from training.errors import TrainingError
from training.fit import Run
from training.limits import MARGIN, RIG_LIMITS
from training.methods import references
from training.real.noise import real_noise
from training.real.repeats import Repeats, whole_quantity
from training.scoring.trials import AddNoise

LEAST_REPEATS = 5
_MOST_REPEATS = {"ert": 1000, "wave": 200}
_CHECKED_REPEATS = 20
# Past so many times the rig's noise, the network should be trained for the real noise instead.
_MOST_LOUDNESS = 3.0
# At the rig's own noise, and with the margin on top, no limit more than doubles.
_MOST_FACTOR = 1.6
_LOOSENING_STEPS = 6
_OUTLIER = 3.0
_MOST_PROBABILITY = 0.99
# Noise that a network never met makes it sure of cracks, so then a higher threshold is sound.
_LOUD, _MOST_IF_LOUD = 1.4, 0.9999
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
        report = check(rig, repeats.values[:_CHECKED_REPEATS])
        _require_a_fit(report)
        loudness = _loudness(rig, report)
        # Screening's statistics grow with the noise's power.
        self._most_factor = _MOST_FACTOR * max(1.0, loudness) ** 2
        self._most_probability = _MOST_IF_LOUD if loudness > _LOUD else _MOST_PROBABILITY
        self._posts = list(_posts(rig, repeats))

    def limits_for(self, run: Run) -> Thresholds:
        """The run's limits, loosened no more than these measurements need."""
        usual = run.limits.misfit
        factors = {name: self._most_factor for name in usual if name not in RIG_LIMITS}

        def screen_with(factors: Mapping[str, float]) -> Screen:
            limits = {name: limit * factors.get(name, 1) for name, limit in usual.items()}
            return screen_for(run.rig, run.arrays, limits)

        loosest, strictest = screen_with(factors), screen_with({})
        troubled, changes = [], defaultdict(list)
        for post in self._posts:
            best = _require_assessable(post, post.screened(loosest))
            changes[best.reference].append((best.change, post.name))
            if _trouble(post.screened(strictest)) > _trouble(best):
                troubled.append((post, _trouble(best)))

        def is_enough(name: str, factor: float) -> bool:
            screen = screen_with(factors | {name: factor})
            return all(_trouble(post.screened(screen)) <= least for post, least in troubled)

        ladder = np.geomspace(1, self._most_factor, _LOOSENING_STEPS).tolist()
        for name in factors:
            factors[name] = next((f for f in ladder if is_enough(name, f)), factors[name])
        raised = {name: MARGIN * f * usual[name] for name, f in factors.items() if f > 1}
        change = {
            reference: self._change_limit(reference, limit, changes[reference])
            for reference, limit in run.limits.change.items()
        }
        return run.limits.model_copy(update={"misfit": usual | raised, "change": change})

    def _change_limit(
        self, reference: str, usual: float, changes: list[tuple[float, str]]
    ) -> float:
        """Noise changes all the measurements alike. What changes only a few may be damage."""
        if not changes:
            return usual
        (largest, name), median = max(changes), float(np.median([size for size, _ in changes]))
        if largest > max(_MOST_FACTOR * usual, min(self._most_factor * usual, _OUTLIER * median)):
            raise TrainingError(
                f"--intact: {name} differs from its {reference} by far more than noise and drift "
                f"explain. {_ADVICE}"
            )
        return max(usual, MARGIN * largest)

    def thresholds_for(self, model: Model) -> Thresholds:
        """The model's own, raised until it calls none of these measurements cracked."""
        thresholds = model.card.thresholds
        logits = defaultdict(list)
        for post in self._posts:
            screened = _require_assessable(post, post.screened(model.screen))
            assert screened.inputs
            probability = float(model.session.run(screened.inputs)[1][0])
            usual = thresholds.crack_probability[screened.reference]
            if not probability <= max(self._most_probability, usual):
                raise _looks_cracked(post, screened.reference)
            logits[screened.reference].append(float(logit(np.clip(probability, 1e-6, 1 - 1e-6))))
        above = {
            reference: max(usual, _threshold_over(logits[reference]))
            for reference, usual in thresholds.crack_probability.items()
        }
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


def _loudness(rig: Rig, report: Report) -> float:
    """The real noise over the rig's."""
    name = "share_of_rms_baseline" if isinstance(rig, ErtRig) else "share_of_rms"
    stated, real = getattr(rig.noise, name), report.rig_keys.get(f"noise.{name}")
    if not isinstance(real, float):
        return 1.0
    if real > _MOST_LOUDNESS * stated:
        raise TrainingError(
            f"--intact: the measurements scatter far more than the rig's noise of {stated:g}. "
            f"If all of them are of the intact specimen, set {name} = {real:g} under [noise]."
        )
    return float(real / stated)


def _require_a_fit(report: Report) -> None:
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


def _threshold_over(logits: Sequence[float]) -> float:
    """Clear of the highest, and of the tail that so few measurements don't reach."""
    if not logits:
        return 0.0
    highest = max(logits)
    return float(expit(np.clip(np.mean(logits) + 3 * np.std(logits), highest + 1, highest + 3)))


def _looks_cracked(post: _Post, reference: str) -> TrainingError:
    return TrainingError(
        f"--intact: {post.name} looks cracked against its {reference}, and no threshold could "
        f"pass it and still find cracks. {_ADVICE}"
    )
