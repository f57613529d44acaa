"""Times `fissura-train simulate` on any rig, meshing and writing included. Needs Linux.

    python -m benchmarks.simulate_command RIG --count N

Start-up is left out by taking the difference between two counts. Give counts that are whole
specimens, and whole batches of work for each job.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from app.rigs import find_rig, load_rig

# A process inherits its parent's peak memory, so the command starts from a small one.
_LAUNCHER = """
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
start = time.perf_counter()
subprocess.run(sys.argv[2:], stdout=sys.stderr, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Run:
    count: int
    wall_s: float
    cpu_s: float
    peak_mib: float
    """Of its largest process."""


@dataclass(frozen=True)
class FurtherSample:
    """What each sample costs once the command is running."""

    short: Run
    long: Run

    @property
    def wall_s(self) -> float:
        return (self.long.wall_s - self.short.wall_s) / (self.long.count - self.short.count)

    @property
    def cpu_s(self) -> float:
        return (self.long.cpu_s - self.short.cpu_s) / (self.long.count - self.short.count)

    def __str__(self) -> str:
        return f"{1e3 * self.wall_s:.2f} ms a sample ({1e3 * self.cpu_s:.2f} ms of CPU)"


def run_simulate(rig: str, count: int, jobs: int = 1) -> Run:
    """One run into an empty folder, held to as many cores as it has jobs."""
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("fissura-train"), "simulate", rig]
        command += ["--count", str(count), "--jobs", str(jobs), "--out", Path(folder, "data")]
        launch = [sys.executable, "-c", _LAUNCHER, str(jobs), *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"fissura-train simulate {rig} failed:\n{done.stderr}")
    return Run(count, *map(float, done.stdout.split()))


def further_sample(rig: str, counts: tuple[int, int], jobs: int = 1) -> FurtherSample:
    """Run the rig once before this, so that neither count pays for compiling."""
    return FurtherSample(run_simulate(rig, counts[0], jobs), run_simulate(rig, counts[1], jobs))


def with_more_nodes(rig: str, factor: int, folder: Path) -> Path:
    """A copy of the rig's file in `folder`, with `simulation.nodes` multiplied."""
    path = find_rig(rig)
    nodes = factor * load_rig(path).simulation.nodes
    text = re.sub(r"(?m)^nodes\s*=.*$", "", path.read_text(encoding="utf-8"))
    if "[simulation]" not in text:
        text += "\n[simulation]\n"
    copy = folder / path.name
    copy.write_text(text.replace("[simulation]", f"[simulation]\nnodes = {nodes}"), "utf-8")
    return copy


def report_scaling(
    rig: str, counts: tuple[int, int], large_counts: tuple[int, int]
) -> FurtherSample:
    """Prints the cost with one job, with two, and at ten times the nodes. Returns the first."""
    run_simulate(rig, min(large_counts))  # Compiles the kernels.
    one = further_sample(rig, counts)
    print(f"{rig}, one job: {one}")
    if len(os.sched_getaffinity(0)) > 1:
        two = further_sample(rig, (2 * counts[0], 2 * counts[1]), jobs=2)
        print(f"  two jobs: {two}, {one.wall_s / two.wall_s:.2f} times one job (target 1.8)")
    else:
        print("  two jobs: not measured, as there is one core")
    peaks = [f"{run.peak_mib:.0f} MiB at {run.count:,} samples" for run in (one.short, one.long)]
    print(f"  peak memory: {', '.join(peaks)}")
    with tempfile.TemporaryDirectory() as folder:
        large = further_sample(str(with_more_nodes(rig, 10, Path(folder))), large_counts)
    print(
        f"  ten times the nodes: {large}, {large.wall_s / one.wall_s:.1f} times the cost, "
        f"{large.long.peak_mib:.0f} MiB"
    )
    return one


def main() -> None:
    parser = argparse.ArgumentParser(description="Times fissura-train simulate.")
    parser.add_argument("rig", help="a bundled rig's name or a rig file's path")
    parser.add_argument("--count", type=int, default=1024, help="the shorter run's samples")
    arguments = parser.parse_args()
    count = arguments.count
    report_scaling(arguments.rig, (count, 5 * count), (max(1, count // 4), max(2, count // 2)))


if __name__ == "__main__":
    main()
