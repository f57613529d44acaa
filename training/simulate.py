"""Simulates a data set, one specimen at a time. Each has its own seed, so order doesn't matter."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from multiprocessing import get_context
from pathlib import Path

from pydantic import TypeAdapter
from threadpoolctl import ThreadpoolController, threadpool_limits
from tqdm import tqdm

from app.rigs import Rig, load_rig
from app.rigs.files import RIG_FILE
from training.damage import draw_damage, draw_training_damage
from training.dataset import MANIFEST_FILE, Manifest, specimen_path, stored_samples, write_specimen
from training.errors import TrainingError
from training.files import write_text
from training.simulator import Simulator, Stream, simulator_for


@dataclass(frozen=True)
class _Workshop:
    """What a process prepares once for a rig."""

    rig: Rig
    simulator: Simulator
    threads: ThreadpoolController


@dataclass(frozen=True)
class _Task:
    rig_json: str
    folder: Path
    manifest: Manifest
    index: int
    size: int


def simulate(
    rig_path: Path,
    folder: Path,
    *,
    count: int,
    seed: int = 0,
    jobs: int = 1,
    training: bool = False,
) -> None:
    """Brings the data set in `folder` up to `count` samples, keeping the specimens that it has."""
    rig_json = load_rig(rig_path).model_dump_json(exclude_unset=True)
    each = _workshop(rig_json).simulator.samples_per_specimen
    manifest = Manifest(seed=seed, count=count, samples_per_specimen=each, for_training=training)
    _claim(folder, rig_path, manifest)
    tasks = [
        _Task(rig_json, folder, manifest, index, size)
        for index, size in enumerate(manifest.sizes())
        if stored_samples(specimen_path(folder, index)) < size
    ]
    done = count - sum(task.size for task in tasks)
    with tqdm(desc="simulate", total=count, initial=done, unit="sample", mininterval=1) as progress:
        for size in _run(tasks, jobs):
            progress.update(size)


def _claim(folder: Path, rig_path: Path, manifest: Manifest) -> None:
    """Makes the folder this data set's, unless it holds something else."""
    manifest_path = folder / MANIFEST_FILE
    if manifest_path.exists():
        earlier = Manifest.read(folder)
        differs = [
            key for key, value in manifest if key != "count" and getattr(earlier, key) != value
        ]
        if load_rig(folder / RIG_FILE).model_dump() != load_rig(rig_path).model_dump():
            differs.append("rig")
        if differs:
            raise TrainingError(
                f"{folder} holds a data set with another {' and '.join(differs)}: "
                "choose another folder, or delete that one"
            )
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TrainingError(f"{folder} holds other files: choose a new or empty folder")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(rig_path, folder / RIG_FILE)
    write_text(manifest_path, manifest.model_dump_json(indent=2))


def _run(tasks: list[_Task], jobs: int) -> Iterator[int]:
    if jobs == 1:
        yield from map(_simulate_specimen, tasks)
        return
    pool = ProcessPoolExecutor(jobs, mp_context=get_context("spawn"))
    try:
        yield from pool.map(_simulate_specimen, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def _simulate_specimen(task: _Task) -> int:
    workshop = _workshop(task.rig_json)
    damage_rng, specimen_rng = Stream.TRAINING.generator(task.manifest.seed, task.index).spawn(2)
    draw = draw_training_damage if task.manifest.for_training else draw_damage
    damages = [draw(workshop.rig, damage_rng) for _ in range(task.size)]
    # One thread a job: more would fight over the cores, and could round differently.
    with workshop.threads.limit(limits=1):
        simulated = workshop.simulator.measure(damages, specimen_rng)
        path = specimen_path(task.folder, task.index)
        write_specimen(path, workshop.rig, damages, simulated, compact=task.manifest.for_training)
    return task.size


@lru_cache(maxsize=1)
def _workshop(rig_json: str) -> _Workshop:
    rig: Rig = TypeAdapter(Rig).validate_json(rig_json)
    with threadpool_limits(1):
        simulator = simulator_for(rig)
    return _Workshop(rig, simulator, ThreadpoolController())
