"""A rig's simulator, prepared once in each process that simulates."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

from pydantic import TypeAdapter
from threadpoolctl import ThreadpoolController, threadpool_limits

from app.rigs import Rig
from training.simulator import Simulator, simulator_for

# The limit on threads is the whole process's, and a Dask worker may run tasks side by side.
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True)
class Workshop:
    rig: Rig
    simulator: Simulator
    threads: ThreadpoolController


def rig_json(rig: Rig) -> str:
    """A rig as it travels to another process."""
    return rig.model_dump_json(exclude_unset=True)


@contextmanager
def workshop_for(rig_text: str) -> Iterator[Workshop]:
    """On one thread: more would fight over the cores, and could round differently."""
    with _ONE_AT_A_TIME:
        workshop = _prepare(rig_text)
        with workshop.threads.limit(limits=1):
            yield workshop


def samples_per_specimen(rig: Rig) -> int:
    with workshop_for(rig_json(rig)) as workshop:
        return workshop.simulator.samples_per_specimen


@lru_cache(maxsize=1)
def _prepare(rig_text: str) -> Workshop:
    rig: Rig = TypeAdapter(Rig).validate_json(rig_text)
    with threadpool_limits(1):
        simulator = simulator_for(rig)
    return Workshop(rig, simulator, ThreadpoolController())
