"""The fast solver: central differences on lumped masses, many damages at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from training.damage import Damage
from training.wave.kernel import Rows, Taps, march
from training.wave.lanes import LANES
from training.wave.plate import LatticePlate, Shot
from training.wave.probes import Stencils
from training.wave.timeline import Timeline

# Stability needs (highest angular frequency) × step < 2.
_COURANT = 1.98
# This share of the particles, the stiffest for their mass, is weighted down to suit the step.
_WEIGHTED_SHARE = 0.005
_CACHE_LINE_BYTES = 64


@dataclass(frozen=True)
class ExplicitSolver:
    plate: LatticePlate

    @cached_property
    def _ceiling_n_m(self) -> FloatArray:
        return self.plate.springs.ceiling_n_m()

    @cached_property
    def timeline(self) -> Timeline:
        squared_rad_s = np.quantile(self._ceiling_n_m / self.plate.mass_kg, 1 - _WEIGHTED_SHARE)
        return Timeline(self.plate.rig, float(_COURANT / np.sqrt(squared_rad_s)))

    @cached_property
    def mass_kg(self) -> FloatArray:
        """The masses that are marched. With them the step is stable, whichever bars are cut."""
        needed_kg = self._ceiling_n_m * (self.timeline.step_s / _COURANT) ** 2
        return np.asarray(np.maximum(self.plate.mass_kg, needed_kg))

    def records(self, damages: Sequence[Damage], source: int) -> FloatArray:
        """Displacement in metres, as float32 [damage, receiver, sample, component]."""
        records_m = np.empty((len(damages), *self.plate.rig.measurement_shape), dtype=np.float32)
        for start in range(0, len(damages), LANES):
            shots = [self.plate.shot(damage, source) for damage in damages[start : start + LANES]]
            for traces_m, record_m in zip(self._march(shots), records_m[start:], strict=False):
                self.timeline.record(traces_m, record_m)
        return records_m

    def frames(self, damage: Damage, source: int, times_s: Sequence[float]) -> FloatArray:
        """Every particle's displacement in metres, [time, node, (x, y)]. NaN where it is gone."""
        record = self.plate.rig.record
        end_s = (record.samples - 1) / record.sample_rate_hz
        if not all(0 <= time_s <= end_s for time_s in times_s):
            raise ValueError(f"times_s: expected times from 0 to {end_s:g} s, got {times_s}")
        shot = self.plate.shot(damage, source)
        nodes = np.arange(len(shot.cut.alive))[:, None]
        traces_m = self._march([replace(shot, receivers=Stencils(nodes, np.ones(nodes.shape)))])[0]
        weights = self.timeline.interpolation(np.array(times_s)).toarray().astype(np.float32)
        return np.where(shot.cut.alive[:, None], (weights @ traces_m).swapaxes(0, 1), np.nan)

    @property
    def _loss(self) -> float:
        """tanh, so that the decay over a step is exact."""
        return float(np.tanh(self.plate.rig.material.damping_per_s * self.timeline.step_s))

    @cached_property
    def _yield_m_n(self) -> FloatArray:
        """How far a force moves each particle in one step."""
        return ~self.plate.clamped * self.timeline.step_s**2 / (self.mass_kg * (1 + self._loss))

    @cached_property
    def _intact(self) -> Rows:
        return self._rows([(np.arange(len(self.mass_kg)), None)])

    def _rows(self, groups: Sequence[tuple[IntArray, BoolArray | None]]) -> Rows:
        """The kernel's rows for each group of nodes, with the bars that hold for that group."""
        bonds = [self.plate.springs.bonds(whole, nodes) for nodes, whole in groups]
        nodes = np.concatenate([nodes for nodes, _ in groups])
        counts = np.concatenate([np.diff(part.first) for part in bonds])
        blocks_n_m = np.concatenate([part.blocks_n_m for part in bonds]).reshape(-1, 4)
        return Rows(
            nodes.astype(np.uint32),
            np.append(0, counts.cumsum()).astype(np.uint32),
            np.concatenate([part.other for part in bonds]).astype(np.uint32),
            (blocks_n_m * self._yield_m_n[nodes].repeat(counts)[:, None]).astype(np.float32),
        )

    def _bordering(self, shot: Shot) -> IntArray:
        """The remaining corners of triangles that lost a bar."""
        corners = np.unique(self.plate.lattice.triangles[shot.cut.broken])
        return np.asarray(corners[shot.cut.alive[corners]])

    def _march(self, shots: Sequence[Shot]) -> FloatArray:
        """Displacement in metres, [shot, receiver, step, (x, y)]."""
        groups = [(self._bordering(shot), shot.cut.whole) for shot in shots]
        lanes = np.arange(len(shots), dtype=np.uint32).repeat([len(nodes) for nodes, _ in groups])
        force_n = self.timeline.force_n
        unit_m = self._yield_m_n.max() * (np.abs(force_n).max() or 1.0)
        pushes = [
            Stencils(
                shot.source.nodes.repeat(2, axis=0),
                shot.direction[:, None]
                * shot.source.weights
                * self._yield_m_n[shot.source.nodes]
                / unit_m,
            )
            for shot in shots
        ]
        return march(
            _aligned_zeros((2, len(self.mass_kg), 2, LANES)),
            self._intact,
            self._rows(groups),
            lanes,
            (1 - self._loss) / (1 + self._loss),
            _taps(pushes, 1.0),
            force_n.astype(np.float32),
            _taps([shot.receivers for shot in shots], unit_m),
        )


def _taps(stencils: Sequence[Stencils], scale: float) -> Taps:
    return Taps(
        np.stack([part.nodes for part in stencils], axis=1).astype(np.uint32),
        np.stack([part.weights * scale for part in stencils], axis=1).astype(np.float32),
    )


def _aligned_zeros(shape: tuple[int, ...]) -> FloatArray:
    """float32, with each vector in one cache line."""
    size = 4 * int(np.prod(shape))
    spare = np.zeros(size + _CACHE_LINE_BYTES, dtype=np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE_BYTES
    return spare[start : start + size].view(np.float32).reshape(shape)
