"""The fast solver: central differences on lumped masses, many damages at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from training.damage import Damage
from training.wave.kernel import Mends, Receivers, Rows, Source, march, schedule
from training.wave.lanes import LANES
from training.wave.plate import LatticePlate, Shot
from training.wave.probes import Stencils
from training.wave.timeline import Timeline

# Stability needs (highest angular frequency) × step < 2.
_COURANT = 1.98
# This share of the particles, the stiffest for their mass, is weighted down to suit the step.
_WEIGHTED_SHARE = 0.005
_CACHE_LINE_BYTES = 64
# A tile's side in spacings, and the steps that it takes at a time. It fits in 1 MB of cache.
_TILE_SPACINGS = 16
_SWEEP_STEPS = 16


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
        blocks = blocks_n_m * self._yield_m_n[nodes].repeat(counts)[:, None]
        return Rows(
            np.append(0, counts.cumsum()).astype(np.uint32),
            np.concatenate([part.other for part in bonds]).astype(np.uint32),
            blocks.astype(np.float32).ravel(),
        )

    def _bordering(self, shot: Shot) -> IntArray:
        """The remaining corners of triangles that lost a bar."""
        corners = np.unique(self.plate.lattice.triangles[shot.cut.broken])
        return np.asarray(corners[shot.cut.alive[corners]])

    def _mends(self, shots: Sequence[Shot]) -> Mends:
        groups = [(self._bordering(shot), shot.cut.whole) for shot in shots]
        nodes = np.concatenate([nodes for nodes, _ in groups])
        first = np.bincount(nodes + 1, minlength=len(self.mass_kg) + 1).cumsum()
        lanes = np.arange(len(shots)).repeat([len(nodes) for nodes, _ in groups])
        starts, order, own = (part.astype(np.uint32) for part in (first, np.argsort(nodes), lanes))
        return Mends(starts, order, own, self._rows(groups))

    def _source(self, shots: Sequence[Shot], unit_m: float) -> Source:
        pushed = np.unique([shot.source.nodes for shot in shots])
        slots = np.full(len(self.mass_kg), -1, dtype=np.int32)
        slots[pushed] = np.arange(len(pushed))
        weights = np.zeros((len(pushed), 2, LANES), dtype=np.float32)
        for lane, shot in enumerate(shots):
            nodes, shares = shot.source.nodes[0], shot.source.weights[0]
            moves = shot.direction[:, None] * shares * self._yield_m_n[nodes] / unit_m
            np.add.at(weights[..., lane], slots[nodes], moves.T.astype(np.float32))
        return Source(slots, weights, self.timeline.force_n.astype(np.float32))

    @cached_property
    def _tiles(self) -> IntArray:
        """Each node's square of the plate, numbered row by row."""
        lattice = self.plate.lattice
        places_m = lattice.nodes_m - lattice.nodes_m.min(axis=0)
        column, row = (places_m / (_TILE_SPACINGS * lattice.spacing_m)).astype(int).T
        return np.asarray(row * (column.max() + 1) + column)

    def _march(self, shots: Sequence[Shot]) -> FloatArray:
        """Displacement in metres, [shot, receiver, step, (x, y)]."""
        force_n = self.timeline.force_n
        unit_m = self._yield_m_n.max() * (np.abs(force_n).max() or 1.0)
        receivers = _receivers([shot.receivers for shot in shots], unit_m)
        traces_m = np.empty((len(shots), len(receivers.first) - 1, len(force_n), 2), np.float32)
        march(
            _aligned_zeros((2, len(self.mass_kg), 2, LANES)),
            schedule(self._tiles, self._intact, receivers, _SWEEP_STEPS),
            self._intact,
            self._mends(shots),
            (1 - self._loss) / (1 + self._loss),
            self._source(shots, unit_m),
            receivers,
            traces_m,
        )
        return traces_m


def _receivers(stencils: Sequence[Stencils], scale: float) -> Receivers:
    """Lanes share a term where their stencils have the same node in the same place."""
    nodes = np.stack([part.nodes for part in stencils], axis=2)
    points, neighbours, lanes = nodes.shape
    places, bound = np.arange(points * neighbours)[:, None], nodes.max() + 1
    keys, terms = np.unique(places * bound + nodes.reshape(-1, lanes), return_inverse=True)
    weights = np.zeros((len(keys), LANES), dtype=np.float32)
    weights[terms, np.arange(lanes)] = np.stack([s.weights.ravel() for s in stencils], 1) * scale
    first = np.searchsorted(keys, np.arange(points + 1) * neighbours * bound)
    return Receivers(first, keys % bound, weights)


def _aligned_zeros(shape: tuple[int, ...]) -> FloatArray:
    """float32, with each vector in one cache line."""
    size = 4 * int(np.prod(shape))
    spare = np.zeros(size + _CACHE_LINE_BYTES, dtype=np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE_BYTES
    return spare[start : start + size].view(np.float32).reshape(shape)
