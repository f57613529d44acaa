"""Which readings hang on which electrodes, and how much of them a rig can lose."""

from collections.abc import Iterator

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.rigs import ErtRig

# A flat or clipped channel repeats one value exactly, which noise never lets sound ones do.
_CLIPPED_REPEATS = 4
# Readings are junk if no physical change explains this share of them.
_JUNK_SHARE = 0.5


class Wiring:
    def __init__(self, rig: ErtRig) -> None:
        self._rig = rig
        self._table_shape = len(rig.readings.injections), len(rig.readings.pairs)
        count = len(rig.sensors_m)
        roles = rig.readings.electrode_indices == np.arange(count)[:, None, None]
        self.touches: BoolArray = roles.any(axis=-1)
        """Shape [electrode, reading]."""
        self._measures = roles[..., 2:].any(axis=-1)
        self.groups = [np.isin(np.arange(count) + 1, g) for g in rig.electrodes.lost_together]
        """The electrodes of each group that is lost together."""

    def readings_of(self, electrodes: BoolArray) -> BoolArray:
        """The readings that any of these electrodes drives or measures."""
        return np.asarray(self.touches[electrodes].any(axis=0))

    def without_stuck(self, values: FloatArray) -> FloatArray:
        """The values, with those of flat or clipped channels as missing."""
        table = values.reshape(self._table_shape)
        stuck = np.zeros(self._table_shape, dtype=bool)
        for axis in (0, 1):  # A pair that never changes, or an injection that reads all alike.
            if table.shape[axis] >= _CLIPPED_REPEATS:
                stuck |= table.min(axis, keepdims=True) == table.max(axis, keepdims=True)
        if stuck.all():
            return values  # Silence, which the fit names.
        for rail in (np.fmax.reduce(values), np.fmin.reduce(values)):
            at_rail = table == rail
            # Coarse counts repeat by chance, but fewest at their extremes.
            if np.count_nonzero(at_rail) >= _CLIPPED_REPEATS:
                inner = np.abs(values[values != rail] - rail)
                beside = np.count_nonzero(inner == np.fmin.reduce(inner, initial=np.inf))
                if np.count_nonzero(at_rail) > 2 * beside:
                    stuck |= at_rail
        return np.where(stuck.ravel(), np.nan, values) if stuck.any() else values

    def survivors(self, present: BoolArray) -> tuple[BoolArray, BoolArray]:
        """The readings that can be used, and the electrodes that are alive."""
        if present.all():
            return present, np.ones(len(self.touches), dtype=bool)
        dead = self.touches.max(axis=1) & ~(self.touches & present).max(axis=1)
        # An electrode that measures nothing, for no other's fault, can't be trusted to drive.
        unexplained = ~present & ~self.readings_of(dead)
        dead |= (self._measures & unexplained).any(axis=1) & ~(self._measures & present).any(axis=1)
        return present & ~self.readings_of(dead), ~dead

    def lost(self, present: BoolArray, alive: BoolArray) -> int:
        """The dead electrodes, and as many more as the other missing readings amount to."""
        scattered = np.sum(~present & ~self.readings_of(~alive))
        return int(np.sum(~alive) + np.ceil(scattered / np.median(self.touches.sum(axis=1))))

    def too_much_loss(self, present: BoolArray, alive: BoolArray) -> str | None:
        if present.all():
            return None
        lost, most = self.lost(present, alive), self._rig.most_lost_sensors
        if present.any() and lost <= most:
            return None
        if lost == np.sum(~alive) and any(np.array_equal(g, ~alive) for g in self.groups):
            return None
        return (
            f"{np.sum(~present)} of {len(present)} readings are missing, flat or clipped, as if "
            f"{lost} electrodes were lost. This model can do without {most}."
        )

    def could_be_damage(self, electrode: int, stray_v: FloatArray, present: BoolArray) -> bool:
        """Whether the electrode's stray readings are what some change at it would give.

        A crack round an electrode changes its row of the transfer resistances, which is far fewer
        numbers than it has readings. Junk obeys no such rule.
        """
        readings, rows = self._rig.readings, self.touches[electrode] & present
        a, b, m, n = np.eye(len(self.touches))[readings.electrode_indices[rows].T]
        terms = (a - b)[:, [electrode]] * (m - n) + (m - n)[:, [electrode]] * (a - b)
        terms *= readings.currents_a[rows, None]
        left_v = stray_v[rows] - terms @ np.linalg.lstsq(terms, stray_v[rows])[0]
        return bool(np.linalg.norm(left_v) <= _JUNK_SHARE * np.linalg.norm(stray_v[rows]))

    def can_do_without(self, alive: BoolArray) -> bool:
        """False where the loss takes too much with it, as a common reference electrode's does."""
        return not self.too_much_loss(*self.survivors(~self.readings_of(~alive)))

    def reordered(self, values: FloatArray) -> Iterator[tuple[str, FloatArray]]:
        """The readings as they would be, had they come in each of the usual other orders."""
        table = values.reshape(self._table_shape)
        by_pair = values.reshape(self._table_shape[::-1]).T
        yield "the readings run through the injections for each pair", by_pair.ravel()
        yield "the readings are in reverse order", values[::-1]
        yield "the pairs are in reverse order", table[:, ::-1].ravel()
        yield "the injections are in reverse order", table[::-1].ravel()
        for shift in (-1, 1):
            yield "the pairs are counted from another electrode", np.roll(table, shift, 1).ravel()
