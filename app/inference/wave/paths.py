"""The source-to-receiver paths that a model compares with a baseline, where it can't do without."""

from functools import cached_property

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from app.inference.wave.channels import living_channels
from app.rigs import WaveRig

_FEWEST_DENSE_RECEIVERS = 24
# These keep the network within its time, and the data set small.
_MOST_PATHS = 128
_MOST_DISCS = 16
_MOST_SHOTS = 8
_FEWEST_RECEIVERS = 4
_LEAST_LIVING_SHARE = 0.4


def needs_baseline(rig: WaveRig) -> bool:
    """False only for one pulse into a dense array, which sees the whole wave field.

    Elsewhere a crack's echo is smaller than the difference between two sound plates.
    """
    is_dense = len(rig.sensors_m) >= _FEWEST_DENSE_RECEIVERS and rig.shots == 1
    return bool(not is_dense or rig.spectrum or rig.discs or rig.crosstalk_samples)


class Paths:
    """Of a large array, only some well-spread sources and receivers are used."""

    def __init__(self, rig: WaveRig) -> None:
        self._rig = rig
        if np.array_equal(rig.driven, np.eye(len(rig.sensors_m))):
            self.sources = self.receivers = _spread(rig.sensors_m, _MOST_DISCS)
        else:
            self.sources = _spread(rig.sources_m, _MOST_SHOTS if rig.shots > 1 else _MOST_PATHS)
            most = max(_MOST_PATHS // len(self.sources), _FEWEST_RECEIVERS)
            self.receivers = _spread(rig.sensors_m, most)
        self.shots = self.sources if rig.shots > 1 else np.zeros(1, int)
        self.driven = rig.driven[np.ix_(self.shots, self.receivers)]

    def take(self, signals: FloatArray) -> FloatArray:
        """From whole measurements' signals to [batch, shot, receiver, component, time]."""
        signals = signals.reshape(-1, *self._rig.driven.shape, *signals.shape[-2:])
        return signals[:, self.shots[:, None], self.receivers]

    def living(self, alive: BoolArray) -> BoolArray:
        """From the living receivers [batch, receiver] to channels [batch, shot, receiver]."""
        return living_channels(self._rig, alive)[:, self.shots[:, None], self.receivers]

    def suffice(self, alive: BoolArray) -> BoolArray:
        """Whether a model can do with these living receivers, [batch]."""
        enough = self.living(alive).sum(axis=(1, 2)) >= _LEAST_LIVING_SHARE * np.sum(~self.driven)
        return np.asarray(enough & (np.sum(~alive, axis=1) <= self._rig.most_lost_sensors))

    @cached_property
    def ends(self) -> IntArray:
        """Each path's index into `sources` and into `receivers`, [2, path]."""
        return np.stack(np.divmod(self._forth_and_back[0], len(self.receivers)))

    @cached_property
    def channels(self) -> IntArray:
        """The channels that run along each path and back, [2, path], as (shot, receiver) raveled.

        Both are the same where only one way is measured.
        """
        return np.asarray(self._forth_and_back % self.driven.size)

    @cached_property
    def _forth_and_back(self) -> IntArray:
        shape = len(self.sources), len(self.receivers)
        forth = np.arange(np.prod(shape)).reshape(shape)
        back = forth.copy()
        shot, disc = np.nonzero(self.driven)
        back[np.ix_(shot, disc)] = forth[np.ix_(shot, disc)].T
        return np.stack([forth, back])[:, (forth <= back) & ~self.driven]


def _spread(points_m: FloatArray, count: int) -> IntArray:
    """Up to so many of the points, each the farthest from those before it."""
    if len(points_m) <= count:
        return np.arange(len(points_m))
    # Rounded, so that ties fall alike on every machine.
    apart = np.linalg.norm(points_m - points_m[:, None], axis=-1)
    apart = np.round(apart / apart.max(), 6)
    chosen = [int(apart.max(axis=1).argmax())]
    while len(chosen) < count:
        chosen.append(int(apart[chosen].min(axis=0).argmax()))
    return np.sort(chosen)
