"""From a rig file to a bundle. Each step resumes where an interrupted build left it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.rigs import Rig, WaveRig, load_rig
from training.evaluate import evaluate
from training.export import export, require_room_for_bundle
from training.fit import Run, fit
from training.scoring.trials import Trials
from training.simulate import simulate


@dataclass(frozen=True)
class Effort:
    count: int
    """Samples to simulate."""
    epochs: int

    @classmethod
    def usual_for(cls, rig: Rig) -> "Effort":
        return cls(40_000, 10) if isinstance(rig, WaveRig) else cls(150_000, 12)


def build(
    rig_path: Path,
    out: Path,
    work: Path,
    effort: Effort,
    trials: Trials,
    *,
    jobs: int,
    command: str,
) -> dict[str, Any]:
    """Simulates, fits, exports and evaluates. Returns the bundle's figures."""
    load_rig(rig_path)
    require_room_for_bundle(out, rig_path)
    simulate(
        rig_path, work / "data", count=effort.count, seed=trials.seed, jobs=jobs, training=True
    )
    fit(work / "data", work / "run", epochs=effort.epochs, seed=trials.seed)
    run = Run.open(work / "run")
    export(run.trained_network(), run, out, trials, command=command)
    return evaluate(out, trials, record=True)


def work_name(rig_path: Path, effort: Effort, seed: int) -> str:
    """A folder name that is the same only for a build that can go on from this one."""
    digest = hashlib.sha256(rig_path.read_bytes() + f"{effort} {seed}".encode()).hexdigest()
    return f"{rig_path.absolute().parent.name}-{digest[:10]}"
