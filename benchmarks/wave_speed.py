"""The wave simulator's speed beside Newmark on SciPy's splu and Devito, on one core.

    python -m benchmarks.wave_speed --devito-python PATH

Ours is each further sample of `fissura-train simulate`: it draws, meshes, marches and writes. The
peers only solve, but for Devito's second row, which also resamples and writes as the command does.
Every error is against one intact record from a finer continuum solver.
"""

import argparse
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal
from threadpoolctl import threadpool_limits

from app.arrays import FloatArray
from app.rigs import WaveRig, find_rig, load_rig
from benchmarks.simulate_command import report_scaling
from training.damage import Damage, draw_damage
from training.wave.explicit import ExplicitSolver
from training.wave.implicit import newmark_record
from training.wave.plate import LatticePlate, build_plate
from training.wave.simulator import WaveSimulator
from training.wave.timeline import Timeline

_RIG = "wave-plate"
_SOURCE = 0  # Mid-left, pushing +x.
_CUTOFFS_HZ = (50e3, 100e3, 150e3)
_NEWMARK_SAMPLES_A_STEP = (1, 2)
_STORED_FILES = 8
_DEVITO_COURANT = 0.7  # Its limit is 1 / √2.
_DEVITO_SETTINGS = {"DEVITO_LANGUAGE": "C", "DEVITO_LOGGING": "ERROR", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Timed:
    name: str
    seconds: float
    record_m: FloatArray


def time_solving(plate: LatticePlate) -> Timed:
    """Cutting, marching and resampling, for each of a specimen's damages."""
    rng, solver = np.random.default_rng(0), ExplicitSolver(plate)
    record_m = solver.records([Damage()], _SOURCE)[0]
    damages = [draw_damage(plate.rig, rng) for _ in range(WaveSimulator.samples_per_specimen)]
    start_s = time.process_time()
    solver.records(damages, _SOURCE)
    return Timed("ours, solving only", (time.process_time() - start_s) / len(damages), record_m)


def time_newmark(plate: LatticePlate, samples_a_step: int) -> Timed:
    step_s = samples_a_step / plate.rig.record.sample_rate_hz
    start_s = time.process_time()
    record_m = newmark_record(plate, Damage(), _SOURCE, step_s=step_s)
    return Timed(f"Newmark, step {1e6 * step_s:.1f} µs", time.process_time() - start_s, record_m)


def time_devito(plate: LatticePlate, python: Path) -> list[Timed]:
    """On a square grid of as many nodes, at its longest stable step."""
    rig, cells = plate.rig, round(plate.rig.nodes**0.5)
    speed_m_s, side_m = rig.material.p_speed_m_s, rig.specimen.size_m
    timeline = Timeline(rig, _DEVITO_COURANT * side_m / (cells * speed_m_s))
    with tempfile.TemporaryDirectory() as folder:
        problem, traces = Path(folder, "problem.npz"), Path(folder, "traces.npy")
        np.savez(
            problem,
            cells=cells,
            side_m=side_m,
            p_speed_m_s=speed_m_s,
            poisson_ratio=rig.material.poisson_ratio,
            density_kg_m2=plate.density_kg_m2,
            step_s=timeline.step_s,
            force_n=timeline.force_n,
            source_m=rig.sources[_SOURCE].position_m,
            receivers_m=rig.sensors_m,
        )
        command = [python, Path(__file__).with_name("wave_devito.py"), problem, traces]
        printed = subprocess.check_output(command, text=True, env=os.environ | _DEVITO_SETTINGS)
        stored = time_storing(timeline, np.load(traces).astype(np.float32, order="C"), Path(folder))
    version, seconds = printed.split()
    name = f"Devito {version}, step {1e6 * timeline.step_s:.2f} µs"
    return [
        Timed(name, float(seconds), stored.record_m),
        Timed(f"Devito, {stored.name}", float(seconds) + stored.seconds, stored.record_m),
    ]


def time_storing(timeline: Timeline, traces_m: FloatArray, folder: Path) -> Timed:
    """Resampling and writing, by the command's own means, and in files of the same size."""
    shape = WaveSimulator.samples_per_specimen, *timeline.rig.measurement_shape
    timeline.record(traces_m, np.empty(shape[1:], dtype=np.float32))  # Builds its weights.
    start_s = time.process_time()
    for index in range(_STORED_FILES):
        records_m = np.empty(shape, dtype=np.float32)
        for record_m in records_m:
            timeline.record(traces_m, record_m)
        np.savez(folder / f"{index}.npz", measurements=records_m)
    seconds = (time.process_time() - start_s) / (_STORED_FILES * len(records_m))
    return Timed("resampled and written", seconds, records_m[0])


def low_passed_error(
    rig: WaveRig, found_m: FloatArray, true_m: FloatArray, cutoff_hz: float
) -> float:
    sections = signal.butter(6, cutoff_hz, fs=rig.record.sample_rate_hz, output="sos")
    error_m, true_m = signal.sosfilt(sections, [found_m - true_m, true_m], axis=-2)
    return float(np.linalg.norm(error_m) / np.linalg.norm(true_m))


def compare(reference_m: FloatArray, devito_python: Path | None) -> None:
    rig = load_rig(find_rig(_RIG))
    assert isinstance(rig, WaveRig)
    each = WaveSimulator.samples_per_specimen
    seconds = report_scaling(_RIG, (3 * each, 24 * each), 2 * each).sample_s
    plate = build_plate(rig, np.random.default_rng(0))
    solving = time_solving(plate)
    rows = [Timed("ours, the command", seconds, solving.record_m), solving]
    rows += [time_newmark(plate, samples) for samples in _NEWMARK_SAMPLES_A_STEP]
    if devito_python:
        rows += time_devito(plate, devito_python)
    bands = "".join(f"{f'< {cutoff_hz / 1e3:.0f} kHz':>11}" for cutoff_hz in _CUTOFFS_HZ)
    print(f"\n{'solver':<30}{'ms a record':>12}{'× first':>9}   error{bands}")
    for row in rows:
        errors = (low_passed_error(rig, row.record_m, reference_m, hz) for hz in _CUTOFFS_HZ)
        timing = f"{row.name:<30}{1e3 * row.seconds:>12.1f}{row.seconds / seconds:>9.1f}"
        print(timing, " " * 7 + "".join(f"{error:>11.1%}" for error in errors))
    print("Targets, at equal error: Newmark 300 times the command, and Devito 2 times.")
    if not devito_python:
        print("Devito: not measured, as --devito-python was not given")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the wave simulator beside its peers.")
    parser.add_argument("--devito-python", type=Path, help="a Python that has Devito")
    devito_python = parser.parse_args().devito_python
    reference = Path(os.environ.get("FISSURA_TEST_DATA", ""), _RIG, f"{_SOURCE:02d}.npy")
    if not reference.is_file():
        parser.error(f"set FISSURA_TEST_DATA to the test data's folder: {reference} is missing")
    with threadpool_limits(1):
        compare(1e-9 * np.load(reference).astype(float), devito_python)


if __name__ == "__main__":
    main()
