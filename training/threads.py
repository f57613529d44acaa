"""Trains on one thread or on all, whichever is quicker just now.

Threads wait for one another many times in a step. Where other programs hold the cores, that makes
several of them far slower than one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

import torch

_RACE_EVERY_S = 60.0
_STEPS_A_RACE = 3


class ThreadRace:
    """Called before each step, it says how many threads to take it on."""

    def __init__(self, most: int, now: Callable[[], float] = perf_counter) -> None:
        self._now = now
        self._choices = self._choose(most)

    def __call__(self) -> int:
        return next(self._choices)

    def _choose(self, most: int) -> Iterator[int]:
        yield 1  # The first step also allocates.
        while True:
            took_s = {}
            for threads in {1, most}:
                started = self._now()
                yield from [threads] * _STEPS_A_RACE
                took_s[threads] = self._now() - started
            started = self._now()
            while self._now() < started + _RACE_EVERY_S:
                yield min(took_s, key=took_s.__getitem__)


@contextmanager
def quickest_threads(*, races: bool) -> Iterator[Callable[[], None]]:
    """Gives what to call before each step. Without `races`, a run rounds the same every time."""
    most = torch.get_num_threads()
    race = ThreadRace(most)
    try:
        yield lambda: torch.set_num_threads(race() if races else most)
    finally:
        torch.set_num_threads(most)
