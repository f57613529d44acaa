"""Times `fissura-train simulate` on any rig, meshing and writing included. Needs Linux.

    python -m benchmarks.simulate_command RIG

Start-up is left out by reading the times at which one run finishes its files, so its noise can't
enter.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.rigs import ErtRig, find_rig, load_rig
from training.dataset import DataSet, specimen_path
from training.simulator import simulator_for

# A process inherits its parent's peak memory, so the command starts from a small one.
_LAUNCHER = """
import os, resource, subprocess, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
subprocess.run(sys.argv[2:], stdout=sys.stderr, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Run:
    count: int
    sample_s: float
    """The wall time of each further sample."""
    peak_mib: float
    """Of its largest process."""

    def __str__(self) -> str:
        return f"{1e3 * self.sample_s:.2f} ms a sample"


def run_simulate(rig: str, count: int, jobs: int = 1) -> Run:
    """One run into an empty folder, held to as many cores as it has jobs."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "data")
        command = [Path(sys.executable).with_name("fissura-train"), "simulate", rig]
        command += ["--count", str(count), "--jobs", str(jobs), "--out", folder]
        launch = [sys.executable, "-c", _LAUNCHER, str(jobs), *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"fissura-train simulate {rig} failed:\n{done.stderr}")
        return Run(count, _further_sample_s(folder, jobs), float(done.stdout))


def _further_sample_s(folder: Path, jobs: int) -> float:
    """From one round of specimens, a file from each job, to the last round."""
    manifest = DataSet(folder).manifest
    each = manifest.samples_per_specimen
    if manifest.count % each or manifest.count < 2 * jobs * each:
        raise ValueError(f"count: expected two or more whole specimens of {each} for each job")
    paths = [specimen_path(folder, index) for index in range(manifest.count // each)]
    # Jobs don't start together, so the first eighth is left out.
    ends_s = np.sort([path.stat().st_mtime for path in paths])[len(paths) // 8 :]
    return float((ends_s[-jobs:] - ends_s[:jobs]).mean() / ((len(ends_s) - jobs) * each))


def with_more_nodes(rig: str, factor: int, folder: Path) -> Path:
    """A copy of the rig's file in `folder`, with `simulation.nodes` multiplied."""
    path = find_rig(rig)
    loaded = load_rig(path)
    nodes = factor * (loaded.mesh_nodes if isinstance(loaded, ErtRig) else loaded.nodes)
    text = re.sub(r"(?m)^nodes\s*=.*$", "", path.read_text(encoding="utf-8"))
    if "[simulation]" not in text:
        text += "\n[simulation]\n"
    copy = folder / path.name
    copy.write_text(text.replace("[simulation]", f"[simulation]\nnodes = {nodes}"), "utf-8")
    return copy


def report_scaling(rig: str, counts: tuple[int, int], large_count: int) -> Run:
    """Prints the cost with one job, with two, and at ten times the nodes. Returns the first.

    The shorter count's run shows whether memory grows with the count.
    """
    run_simulate(rig, counts[0])  # Compiles the kernels, which takes memory of its own.
    short, one = (run_simulate(rig, count) for count in counts)
    print(f"{rig}, one job: {one}")
    if len(os.sched_getaffinity(0)) > 1:
        two = run_simulate(rig, 2 * one.count, jobs=2)
        print(f"  two jobs: {two}, {one.sample_s / two.sample_s:.2f} times one job (target 1.8)")
    else:
        print("  two jobs: not measured, as there is one core")
    peaks = [f"{run.peak_mib:.0f} MiB at {run.count:,} samples" for run in (short, one)]
    print(f"  peak memory: {', '.join(peaks)}")
    with tempfile.TemporaryDirectory() as folder:
        large = run_simulate(str(with_more_nodes(rig, 10, Path(folder))), large_count)
    print(
        f"  ten times the nodes: {large}, {large.sample_s / one.sample_s:.1f} times the cost, "
        f"{large.peak_mib:.0f} MiB"
    )
    return one


def main() -> None:
    parser = argparse.ArgumentParser(description="Times fissura-train simulate.")
    parser.add_argument("rig", help="a bundled rig's name or a rig file's path")
    parser.add_argument("--specimens", type=int, default=24, help="how many each job simulates")
    arguments = parser.parse_args()
    each = simulator_for(load_rig(find_rig(arguments.rig))).samples_per_specimen
    report_scaling(arguments.rig, (2 * each, arguments.specimens * each), 2 * each)


if __name__ == "__main__":
    main()
