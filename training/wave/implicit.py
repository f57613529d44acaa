"""The paper's own solver: Newmark's average acceleration, and natural modes, on sparse matrices."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, eigsh, splu

from app.arrays import FloatArray, IntArray
from training.damage import Damage
from training.wave.cutting import Cut
from training.wave.plate import LatticePlate
from training.wave.timeline import Timeline

Mass: TypeAlias = Literal["lumped", "consistent"]


@dataclass(frozen=True)
class System:
    """M ü + (2 d M + C) u̇ + K u = f, over the unknowns that are neither clamped nor removed."""

    stiffness_n_m: sparse.csr_array
    mass_kg: sparse.csr_array
    dashpots_kg_s: sparse.csr_array
    unknowns: IntArray
    """Each is 2 × node + axis."""


@dataclass(frozen=True)
class Modes:
    frequencies_hz: FloatArray
    """Ascending. A body that nothing holds has three at zero."""
    shapes: FloatArray
    """[mode, node, (x, y)], of unit modal mass. Clamped and removed particles are 0."""


def assemble(plate: LatticePlate, cut: Cut, mass: Mass = "lumped") -> System:
    unknowns = np.flatnonzero((cut.alive & ~plate.supports.clamped).repeat(2))
    masses_kg = sparse.csr_array(sparse.kron(_mass_matrix(plate, cut, mass), sparse.eye_array(2)))
    masses_kg.eliminate_zeros()
    matrices = plate.springs.matrix(cut.whole), masses_kg, _dashpot_matrix(plate)
    stiffness_n_m, mass_kg, dashpots_kg_s = (matrix[unknowns][:, unknowns] for matrix in matrices)
    return System(stiffness_n_m, mass_kg, dashpots_kg_s, unknowns)


def _dashpot_matrix(plate: LatticePlate) -> sparse.csr_array:
    dashpots, nodes = plate.supports.dashpots, len(plate.mass_kg)
    first = np.searchsorted(dashpots.nodes, np.arange(nodes + 1))
    blocks = (dashpots.blocks_kg_s, dashpots.nodes, first)
    return sparse.csr_array(sparse.bsr_array(blocks, shape=(2 * nodes, 2 * nodes)))


def _mass_matrix(plate: LatticePlate, cut: Cut, mass: Mass) -> sparse.csr_array:
    """[node, node]. A bar's mass m is m/2 [[1, 0], [0, 1]] lumped, m/6 [[2, 1], [1, 2]] consistent.

    The halves of a cut bar stay with their particles.
    """
    lumped_kg = sparse.csr_array(sparse.diags_array(plate.mass_kg))
    if mass == "lumped":
        return lumped_kg
    if mass != "consistent":
        raise ValueError(f'mass: expected "lumped" or "consistent", got {mass!r}')
    bars = plate.lattice.bars[cut.whole]
    difference = sparse.csr_array(
        (np.tile([1.0, -1.0], len(bars)), bars.ravel(), 2 * np.arange(len(bars) + 1)),
        shape=(len(bars), len(plate.mass_kg)),
    )
    shared_kg = sparse.diags_array(plate.density_kg_m2 * plate.lattice.bar_area_m2[cut.whole] / 6)
    return sparse.csr_array(lumped_kg - difference.T @ shared_kg @ difference)


def natural_modes(plate: LatticePlate, damage: Damage, count: int, mass: Mass = "lumped") -> Modes:
    """The lowest solutions of K φ = ω² M φ."""
    system = assemble(plate, plate.cut(damage), mass)
    # A shift below zero keeps the factor regular when nothing is clamped.
    shift = -((0.1 * plate.rig.material.s_speed_m_s / plate.rig.specimen.size_m) ** 2)
    start = np.random.default_rng(0).normal(size=len(system.unknowns))
    squares, vectors = eigsh(system.stiffness_n_m, count, system.mass_kg, sigma=shift, v0=start)
    order = np.argsort(squares)
    shapes = np.zeros((count, plate.lattice.nodes_m.size))
    shapes[:, system.unknowns] = vectors.T[order]
    return Modes(np.sqrt(squares[order].clip(0)) / (2 * np.pi), shapes.reshape(count, -1, 2))


class Newmark:
    """Average acceleration (β = 1/4, γ = 1/2), from rest. It is stable at any step."""

    def __init__(self, system: System, step_s: float, damping_per_s: float = 0.0) -> None:
        self._mass_kg, self._rate_hz = system.mass_kg, 2 / step_s
        self._damping_per_s, self._dashpots_kg_s = damping_per_s, system.dashpots_kg_s
        inertia = self._rate_hz * (self._rate_hz + 2 * damping_per_s)
        moving_n_m = inertia * system.mass_kg + self._rate_hz * system.dashpots_kg_s
        self._factor: SuperLU = splu(
            sparse.csc_array(system.stiffness_n_m + moving_n_m),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0.0,
            options={"SymmetricMode": True},
        )
        self.displacement_m, self.velocity_m_s, self._acceleration_m_s2 = np.zeros(
            (3, len(system.unknowns))
        )

    def step(self, force_n: FloatArray) -> None:
        """Advances to the time at which `force_n` acts."""
        rate, u, v, a = (
            self._rate_hz,
            self.displacement_m,
            self.velocity_m_s,
            self._acceleration_m_s2,
        )
        carried = rate * u + v
        load_n = force_n + self._mass_kg @ (
            (rate + 2 * self._damping_per_s) * carried + rate * v + a
        )
        self.displacement_m = self._factor.solve(load_n + self._dashpots_kg_s @ carried)
        self.velocity_m_s = rate * self.displacement_m - carried
        self._acceleration_m_s2 = rate * (self.velocity_m_s - v) - a


def newmark_record(
    plate: LatticePlate,
    damage: Damage,
    source: int,
    *,
    mass: Mass = "lumped",
    step_s: float | None = None,
) -> FloatArray:
    """One shot, [receiver, sample, component]. By default, a step is a sample."""
    rig, nodes = plate.rig, len(plate.mass_kg)
    timeline = Timeline(rig, step_s or 1 / rig.record.sample_rate_hz)
    setup = plate.setup(damage)
    system = assemble(plate, setup.cut, mass)
    load = setup.sources.matrix(nodes)[2 * source : 2 * source + 2].sum(axis=0)[system.unknowns]
    listen = setup.receivers.matrix(nodes)[:, system.unknowns]
    newmark = Newmark(system, timeline.step_s, rig.material.damping_per_s)
    traces_m = np.empty((len(rig.sensors_m), len(timeline.times_s), 2), dtype=np.float32)
    for step, force_n in enumerate(timeline.force_n):
        newmark.step(force_n * load)
        traces_m[:, step] = (listen @ newmark.displacement_m).reshape(-1, 2)
    record_m = np.empty(rig.measurement_shape[-3:], dtype=np.float32)
    timeline.record(traces_m, record_m)
    return record_m
