"""The fast solver: central differences on lumped masses, many damages at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from training.damage import Damage
from training.wave.kernel import Losses, Mends, Receivers, Rows, Source, march, schedule
from training.wave.lanes import LANES
from training.wave.plate import LatticePlate, Setup
from training.wave.timeline import Timeline
from training.wave.transducers import Couplings

# Stability needs (highest angular frequency) × step < 2.
_COURANT = 1.98
# This share of the particles, the stiffest for their mass, is weighted down to suit the step.
_WEIGHTED_SHARE = 0.005
# Where a burst's shear wave spans few particles, a longer step lessens its dispersion by more than
# further weight costs.
_COARSE_PARTICLES_A_WAVE = 10
_COARSE_WEIGHTED_SHARE = 0.02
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
        rig, share = self.plate.rig, _WEIGHTED_SHARE
        wave_m = rig.material.s_speed_m_s / rig.frequency_hz
        if rig.spectrum and wave_m < _COARSE_PARTICLES_A_WAVE * self.plate.lattice.spacing_m:
            share = _COARSE_WEIGHTED_SHARE
        squared_rad_s = np.quantile(self._ceiling_n_m / self.plate.mass_kg, 1 - share)
        return Timeline(rig, float(_COURANT / np.sqrt(squared_rad_s)))

    @cached_property
    def mass_kg(self) -> FloatArray:
        """The masses that are marched. With them the step is stable, whichever bars are cut."""
        needed_kg = self._ceiling_n_m * (self.timeline.step_s / _COURANT) ** 2
        return np.asarray(np.maximum(self.plate.mass_kg, needed_kg))

    def records(self, damages: Sequence[Damage], source: int) -> FloatArray:
        """One shot, as `shots` gives it, without that axis."""
        return self.shots(damages, [source])[:, 0]

    def shots(self, damages: Sequence[Damage], sources: Sequence[int]) -> FloatArray:
        """What ideal receivers read, as float32 [damage, source, receiver, sample, component].

        Where every disc sends in turn, reciprocity gives the last shot, less its driven channel.
        """
        rig = self.plate.rig
        records = np.zeros((len(damages), len(sources), *rig.measurement_shape[-3:]), np.float32)
        in_turn = list(sources) == list(range(len(rig.sensors_m)))
        reciprocal = in_turn and np.array_equal(rig.driven, np.eye(len(sources)))
        marched = sources[:-1] if reciprocal else sources
        for start in range(0, len(damages), LANES):
            setups = [self.plate.setup(damage) for damage in damages[start : start + LANES]]
            for shot, traces in enumerate(self._march(setups, marched)):
                for trace, record in zip(traces, records[start:, shot], strict=False):
                    self.timeline.record(trace, record)
        if reciprocal:
            records[:, -1, :-1] = records[:, :-1, -1]
        return records

    def frames(self, damage: Damage, source: int, times_s: Sequence[float]) -> FloatArray:
        """Every particle's displacement in metres, [time, node, (x, y)]. NaN where it is gone."""
        record = self.plate.rig.record
        end_s = (record.samples - 1) / record.sample_rate_hz
        if not all(0 <= time_s <= end_s for time_s in times_s):
            raise ValueError(f"times_s: expected times from 0 to {end_s:g} s, got {times_s}")
        setup = self.plate.setup(damage)
        nodes = np.arange(len(setup.cut.alive))[:, None]
        everywhere = replace(setup, receivers=Couplings(nodes, np.ones((*nodes.shape, 2))))
        traces_m = next(self._march([everywhere], [source]))[0]
        weights = self.timeline.interpolation(np.array(times_s)).toarray().astype(np.float32)
        return np.where(setup.cut.alive[:, None], (weights @ traces_m).swapaxes(0, 1), np.nan)

    @property
    def _loss(self) -> float:
        """tanh, so that the decay over a step is exact."""
        return float(np.tanh(self.plate.rig.material.damping_per_s * self.timeline.step_s))

    @cached_property
    def _yield_m_n(self) -> FloatArray:
        """How far a force moves each particle in one step."""
        free = ~self.plate.supports.clamped
        return free * self.timeline.step_s**2 / (self.mass_kg * (1 + self._loss))

    @cached_property
    def _losses(self) -> Losses:
        """A dashpot acts on the centred velocity, so it is stable at any step."""
        dashpots = self.plate.supports.dashpots
        slots = np.full(len(self.mass_kg), -1, dtype=np.int32)
        slots[dashpots.nodes] = np.arange(len(dashpots.nodes))
        per_kg_s = self._yield_m_n[dashpots.nodes, None, None] / (2 * self.timeline.step_s)
        blocks = np.linalg.inv(np.eye(2) + per_kg_s * dashpots.blocks_kg_s)
        return Losses((1 - self._loss) / (1 + self._loss), slots, blocks.astype(np.float32))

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

    def _bordering(self, setup: Setup) -> IntArray:
        """The remaining corners of triangles that lost a bar."""
        corners = np.unique(self.plate.lattice.triangles[setup.cut.broken])
        return np.asarray(corners[setup.cut.alive[corners]])

    def _mends(self, setups: Sequence[Setup]) -> Mends:
        groups = [(self._bordering(setup), setup.cut.whole) for setup in setups]
        nodes = np.concatenate([nodes for nodes, _ in groups])
        first = np.bincount(nodes + 1, minlength=len(self.mass_kg) + 1).cumsum()
        lanes = np.arange(len(setups)).repeat([len(nodes) for nodes, _ in groups])
        starts, order, own = (part.astype(np.uint32) for part in (first, np.argsort(nodes), lanes))
        return Mends(starts, order, own, self._rows(groups))

    def _source(self, setups: Sequence[Setup], sources: Sequence[int], unit_m: float) -> Source:
        """Each source in turn takes a lane for each setup."""
        lanes = [(s.sources.nodes[i], s.sources.weights[i]) for i in sources for s in setups]
        pushed = np.unique([nodes for nodes, _ in lanes])
        slots = np.full(len(self.mass_kg), -1, dtype=np.int32)
        slots[pushed] = np.arange(len(pushed))
        weights = np.zeros((len(pushed), 2, LANES), dtype=np.float32)
        for lane, (nodes, shares) in enumerate(lanes):
            moves = shares * self._yield_m_n[nodes, None] / unit_m
            np.add.at(weights[..., lane], slots[nodes], moves.astype(np.float32))
        return Source(slots, weights, self.timeline.force_n.astype(np.float32))

    @cached_property
    def _tiles(self) -> IntArray:
        """Each node's square of the plate, numbered row by row."""
        lattice = self.plate.lattice
        places_m = lattice.nodes_m - lattice.nodes_m.min(axis=0)
        column, row = (places_m / (_TILE_SPACINGS * lattice.spacing_m)).astype(int).T
        return np.asarray(row * (column.max() + 1) + column)

    def _march(self, setups: Sequence[Setup], sources: Sequence[int]) -> Iterator[FloatArray]:
        """For each source, the receivers' sums, [setup, receiver, step, (x, y)].

        Lanes that the setups leave spare take further sources.
        """
        together = min(LANES // len(setups), len(sources))
        lanes, force_n = [*setups] * together, self.timeline.force_n
        unit_m = self._yield_m_n.max() * np.abs(force_n).max()
        receivers = _receivers([setup.receivers for setup in lanes], unit_m)
        sweep = schedule(self._tiles, self._intact, receivers, _SWEEP_STEPS)
        mends, state = self._mends(lanes), _aligned_empty((2, len(self.mass_kg), 2, LANES))
        for start in range(0, len(sources), together):
            group = sources[start : start + together]
            source = self._source(setups, group, unit_m)
            shape = len(group) * len(setups), len(receivers.first) - 1, len(force_n), 2
            traces = np.empty(shape, np.float32)
            state.fill(0)
            march(state, sweep, self._intact, mends, self._losses, source, receivers, traces)
            yield from np.split(traces, len(group))


def _receivers(couplings: Sequence[Couplings], scale: float) -> Receivers:
    """Lanes share a term where they have the same node in the same place."""
    nodes = np.stack([part.nodes for part in couplings], axis=2)
    points, neighbours, lanes = nodes.shape
    places, bound = np.arange(points * neighbours)[:, None], nodes.max() + 1
    keys, terms = np.unique(places * bound + nodes.reshape(-1, lanes), return_inverse=True)
    weights = np.zeros((len(keys), 2, LANES), dtype=np.float32)
    shares = np.stack([part.weights.reshape(-1, 2) for part in couplings], axis=1)
    weights[terms, :, np.arange(lanes)] = shares * scale
    first = np.searchsorted(keys, np.arange(points + 1) * neighbours * bound)
    return Receivers(first, keys % bound, weights)


def _aligned_empty(shape: tuple[int, ...]) -> FloatArray:
    """float32, with each vector in one cache line."""
    size = 4 * int(np.prod(shape))
    spare = np.empty(size + _CACHE_LINE_BYTES, dtype=np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE_BYTES
    return spare[start : start + size].view(np.float32).reshape(shape)
