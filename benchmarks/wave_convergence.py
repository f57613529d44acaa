"""The cost of a wave rig's samples, and their error against a much finer lattice.

python -m benchmarks.wave_convergence examples/piezo-plate
"""

import argparse
import time

import numpy as np

from app.arrays import FloatArray
from app.rigs import WaveRig, find_rig, load_rig
from app.rigs.wave_limits import MOST_NODES
from training.damage import Damage, draw_damage
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate
from training.wave.simulator import WaveSimulator

_FINER = (1, 4)
_REFERENCE = 12
_DAMAGES = 7
_ROUNDS = 3


def _with_nodes(rig: WaveRig, nodes: int) -> WaveRig:
    simulation = {"nodes": min(nodes, MOST_NODES)}
    return WaveRig.model_validate(rig.model_dump(exclude_unset=True) | {"simulation": simulation})


def _sample_ms(rig: WaveRig) -> float:
    """CPU time, the median over a few specimens."""
    simulator, rng, times_s = WaveSimulator(rig), np.random.default_rng(0), []
    damages = [draw_damage(rig, rng) for _ in range(simulator.samples_per_specimen)]
    for _ in range(_ROUNDS):
        start_s = time.process_time()
        simulator.measure(damages, rng)
        times_s.append(time.process_time() - start_s)
    return 1e3 * float(np.median(times_s)) / len(damages)


def _signals(rig: WaveRig, damages: list[Damage], seed: int) -> FloatArray:
    """The intact record, then what each damage adds to it."""
    solver = ExplicitSolver(build_plate(rig, np.random.default_rng(seed)))
    records = solver.shots([Damage(), *damages], range(rig.shots)) * rig.usable
    records[1:] -= records[0]
    return records


def _misfits(found: FloatArray, expected: FloatArray, samples: int) -> tuple[float, float]:
    """The intact record's, and the median of the damages'."""
    gap, size = (
        np.linalg.norm(part[..., :samples, :].reshape(len(part), -1), axis=1)
        for part in (found - expected, expected)
    )
    return float(gap[0] / size[0]), float(np.median(gap[1:] / size[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig")
    rig = load_rig(find_rig(parser.parse_args().rig))
    if not isinstance(rig, WaveRig):
        parser.error("expected a wave rig")
    rng = np.random.default_rng(0)
    drawn = (draw_damage(rig, rng) for _ in range(10 * _DAMAGES))
    damages = [damage for damage in drawn if not damage.is_intact][:_DAMAGES]
    expected = _signals(_with_nodes(rig, _REFERENCE * rig.nodes), damages, seed=0)
    print("| Particles | A sample | Intact, first half | whole | Damage, first half | whole |")
    print("|---|---|---|---|---|---|")
    for factor in _FINER:
        finer = _with_nodes(rig, factor * rig.nodes)
        found = _signals(finer, damages, seed=1)
        half, whole = (_misfits(found, expected, rig.record.samples // part) for part in (2, 1))
        cells = " | ".join(f"{value:.0%}" for value in (half[0], whole[0], half[1], whole[1]))
        print(f"| {finer.nodes:,} | {_sample_ms(finer):.0f} ms | {cells} |")


if __name__ == "__main__":
    main()
