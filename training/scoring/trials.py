"""New specimens, and their measurements as a sensor would post them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.inference.assessment import Assessment
from app.inference.ert.wiring import Wiring
from app.inference.measurement import Baseline, Measurement
from app.inference.model import Model
from app.inference.pipeline import assess
from app.inference.screening import BASELINE, SIMULATION
from app.inference.wave.channels import living_channels
from app.rigs import ErtRig, Rig, WaveRig
from training.damage import Damage, draw_damage
from training.methods import lose_sensors, references
from training.noise import with_noise
from training.simulator import Stream
from training.supply import Order, Supply
from training.workshop import samples_per_specimen

# A new pattern of lost electrodes costs the server a factorisation, so a few stand for all.
_LOSS_PATTERNS = 24
_INTACT_PART = 100

AddNoise = Callable[[Rig, FloatArray, FloatArray, np.random.Generator], FloatArray]
"""From a noise-free measurement and its baseline to what an instrument would give."""


@dataclass(frozen=True)
class Trials:
    """How many new cases to draw, and from what seed."""

    count: int = 2000
    seed: int = 0
    per_specimen: int = 15
    """How many cases share a lattice or a mesh."""
    supply: Supply = field(default_factory=Supply)
    add_noise: AddNoise = with_noise

    def share(self, share: float) -> "Trials":
        return replace(self, count=max(round(share * self.count), min(self.count, 30)))


@dataclass(frozen=True)
class Case:
    rig: Rig
    damage: Damage
    clean: FloatArray
    """Signals or difference voltages, without noise."""
    clean_baseline: FloatArray
    rng: np.random.Generator
    add_noise: AddNoise = with_noise

    @cached_property
    def values(self) -> FloatArray:
        return self.add_noise(self.rig, self.clean, self.clean_baseline, self.rng)

    @cached_property
    def baseline(self) -> Baseline:
        """The same plate's intact record, with noise of its own."""
        return Baseline(
            self.add_noise(self.rig, self.clean_baseline, self.clean_baseline, self.rng)
        )

    def healed(self) -> "Case":
        """The same specimen, intact."""
        clean = np.zeros_like(self.clean) if isinstance(self.rig, ErtRig) else self.clean_baseline
        return replace(self, damage=Damage(), clean=clean)

    def posted(
        self, reference: str, values: FloatArray | None = None
    ) -> tuple[Measurement, list[Baseline]]:
        """The measurement, or these values in its place, and its baselines."""
        measurement = Measurement.of(self.rig.method, self.values if values is None else values)
        is_paired = reference == BASELINE and measurement.method == "wave"
        return measurement, [self.baseline] if is_paired else []

    def assess(self, model: Model, reference: str, values: FloatArray | None = None) -> Assessment:
        return assess(model, *self.posted(reference, values))


def cases(
    rig: Rig,
    stream: Stream,
    trials: Trials,
    draw: Callable[[Rig, np.random.Generator], Damage] = draw_damage,
    part: int = 0,
) -> Iterator[Case]:
    """The same cases whenever it is asked alike. Each `part` of a stream has its own specimens."""
    each = min(trials.per_specimen, samples_per_specimen(rig))

    def order(start: int) -> Order:
        damage_rng, rng = stream.generator(trials.seed, start + (part << 32)).spawn(2)
        return [draw(rig, damage_rng) for _ in range(min(each, trials.count - start))], rng

    name = stream.name.lower() + {0: "", _INTACT_PART: ", intact"}.get(part, f", series {part}")
    orders = map(order, range(0, trials.count, each))
    for damages, simulated, rng in trials.supply.measure(rig, orders, name, trials.count):
        for damage, clean in zip(damages, simulated.measurements, strict=True):
            yield Case(rig, damage, clean, simulated.baseline, rng.spawn(1)[0], trials.add_noise)


def intact_cases(rig: Rig, stream: Stream, trials: Trials) -> Iterator[Case]:
    """A plate's own disorder can look like a crack, so each has one case.

    A rig that always has a baseline subtracts that disorder.
    """
    each = 1 if SIMULATION in references(rig) else trials.per_specimen
    return cases(rig, stream, replace(trials, per_specimen=each), lambda *_: Damage(), _INTACT_PART)


class Losses:
    """Makes sensors go missing."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._wiring = Wiring(rig) if isinstance(rig, ErtRig) else None
        self.few = min(max(1, len(rig.sensors_m) // 20), rig.most_lost_sensors)
        """A small loss: about one sensor in twenty."""
        self._patterns: dict[int, list[BoolArray]] = defaultdict(list)
        counts = {0, self.few, rig.most_lost_sensors}
        if self._wiring:
            rng = np.random.default_rng(0)
            drawn = [
                lose_sensors(rig, n, rng) for n in sorted(counts) for _ in range(_LOSS_PATTERNS)
            ]
            groups = [~group for group in self._wiring.groups if group.sum() > max(counts)]
            for alive in filter(self._wiring.can_do_without, drawn + groups):
                self._patterns[int(np.sum(~alive))].append(alive)
            counts = set(self._patterns)
        self.levels = sorted(counts)

    def apply(self, case: Case, count: int) -> FloatArray:
        """The case's values with so many sensors missing."""
        if not count:
            return case.values
        patterns = self._patterns.get(count)
        if patterns:
            alive = patterns[case.rng.integers(len(patterns))]
        else:
            alive = lose_sensors(self._rig, count, case.rng)
        return np.where(self.readings_of(~alive), np.float32(np.nan), case.values)

    def apply_beside(self, case: Case, count: int, place_m: FloatArray) -> FloatArray:
        """The same with those nearest to a place, unless a rig can lose so many only as a group."""
        distance_m = np.linalg.norm(self._rig.sensors_m - place_m, axis=1)
        alive = distance_m.argsort().argsort() >= count
        if not count or (self._wiring and not self._wiring.can_do_without(alive)):
            return self.apply(case, count)
        return np.where(self.readings_of(~alive), np.float32(np.nan), case.values)

    def readings_of(self, sensors: BoolArray) -> BoolArray:
        """The values that hang on these sensors, as a mask that broadcasts to a measurement."""
        if self._wiring:
            return self._wiring.readings_of(sensors)
        assert isinstance(self._rig, WaveRig)
        lost = ~living_channels(self._rig, ~sensors) & ~self._rig.driven  # A disc's shot too.
        return lost.reshape(*self._rig.measurement_shape[:-2], 1, 1)
