"""Simulates the specimens that a model is scored on, while it is scored, and while time lasts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from tqdm import tqdm

from app.rigs import Rig
from training.clock import Clock
from training.damage import Damage
from training.simulator import Simulated
from training.workers import Workers
from training.workshop import rig_json, workshop_for

Order = tuple[Sequence[Damage], np.random.Generator]
"""One specimen's damages, and the generator that draws the specimen."""
Delivery = tuple[Sequence[Damage], Simulated, np.random.Generator]


@dataclass(frozen=True)
class Supply:
    workers: Workers = field(default_factory=Workers)
    clock: Clock = field(default_factory=Clock)
    series: int = 2
    """How many series of cases share the clock's time."""
    least_cases: int = 10
    """What a series gets however late it is."""
    drawn: Counter[str] = field(default_factory=Counter)
    """How many cases each series really had."""

    def measure(
        self, rig: Rig, orders: Iterable[Order], name: str, count: int
    ) -> Iterator[Delivery]:
        """The orders in turn, of `count` cases in all, until the time is up."""
        clock, done = Clock(min(self.clock.allowed_s / self.series, self.clock.left_s)), 0
        with (
            closing(self.workers.map(partial(_measure, rig_json(rig)), orders)) as deliveries,
            tqdm(desc=name, total=count, unit="case", mininterval=2, leave=False) as progress,
        ):
            for delivery in deliveries:
                yield delivery
                size = len(delivery[0])
                done += size
                self.drawn[name] += size
                if done >= self.least_cases and clock.left_s <= 0:
                    return
                progress.total = int(min(count, max(done, done * clock.allowed_s / clock.spent_s)))
                progress.update(size)


def _measure(rig_text: str, order: Order) -> Delivery:
    damages, rng = order
    with workshop_for(rig_text) as workshop:
        return damages, workshop.simulator.measure(damages, rng), rng
