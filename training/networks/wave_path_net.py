"""Our network for a few transducers and a baseline: delay-and-sum of learned signals.

Along each path, the change from the baseline begins when the echo of the nearest damage arrives,
whatever the edges do later. One small network reads every path's change alike, and says how much
each moment looks like such a beginning. Each cell then sums what the paths say at the time that a
P wave takes through it, and a convolutional network reads those images.
"""

from collections.abc import Mapping
from math import ceil, sqrt

import numpy as np
import torch
from torch import Tensor, nn

from app.arrays import FloatArray
from app.inference.wave.band import Band
from app.inference.wave.paths import Paths
from app.rigs import WaveRig
from training.networks.layers import Context, ConvBlock, Network, Unfold, pooled
from training.wave.band import quadrature, ticks_of
from training.wave.travel import path_ways_m

_IMAGE_CELLS = 1024
_STEPS = 64
# With more paths than this, each gets half the features, to keep within the time allowed.
_FEW_PATHS = 48
_WEIGHTINGS = 5


class WavePathNet(Network):
    input_names = ("residual", "noise", "alive")

    def __init__(self, rig: WaveRig, arrays: Mapping[str, FloatArray]) -> None:
        super().__init__()
        self.shape = rig.grid.shape
        stride = ceil(sqrt(np.prod(self.shape) / _IMAGE_CELLS))
        rows, columns = (2 * ceil(cells / (2 * stride)) for cells in self.shape)
        self.envelopes = _Envelopes(rig, arrays)
        paths, times = len(Paths(rig).ends[0]), arrays["intact"].shape[-1]
        width, said = (32, 12) if paths <= _FEW_PATHS else (16, 6)
        hop = ceil(times / (1.25 * _STEPS))
        self.read = nn.Sequential(
            nn.Conv2d(self.envelopes.features, width, (1, 2 * hop + 1), (1, hop), (0, hop)),
            *(_TimeBlock(width, dilation) for dilation in (1, 2, 5)),
            nn.ReLU(),
            nn.Conv2d(width, 2 * said, 1),
        )
        ways_m = _ways_m(rig, (rows, columns), stride)
        halves = ticks_of(rig, Band(arrays), ways_m / rig.material.p_speed_m_s) * 2 / hop
        self.sum = _DelayAndSum(halves, 2 * ceil(times / hop), _slopes(ways_m, rig, stride))
        channels = 32
        self.enter = nn.Sequential(
            nn.Conv2d(_WEIGHTINGS * said, channels, 1, bias=False), nn.BatchNorm2d(channels)
        )
        self.place = nn.Parameter(torch.zeros(1, channels, rows, columns))
        self.near = ConvBlock(channels)
        self.far = nn.Sequential(
            nn.Conv2d(channels, 2 * channels, 2, 2),
            ConvBlock(2 * channels),
            Context(2 * channels),
            ConvBlock(2 * channels),
            nn.BatchNorm2d(2 * channels),
        )
        self.back = nn.Sequential(nn.Conv2d(2 * channels, 4 * channels, 1), Unfold(2))
        last = nn.Conv2d(channels, rig.map_layers * stride**2, 1)
        assert last.bias is not None
        nn.init.constant_(last.bias, -6.0)  # Few cells are damaged.
        self.fine = nn.Sequential(ConvBlock(channels), nn.ReLU(), last, Unfold(stride))
        self.anywhere = nn.Sequential(nn.Linear(2 * channels, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, residual: Tensor, noise: Tensor, alive: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(residual.device.type, enabled=False):
            heard = self.envelopes(residual, noise)
        said = self.read(heard.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        said = said * (alive / alive.sum(dim=1, keepdim=True)).to(said.dtype)[..., None, None]
        # Each step says something for each of its halves.
        images = self.sum(torch.unflatten(said, 3, (2, -1)).flatten(1, 3))
        x = self.enter(images)
        x = self.near(x + self.place.to(x.dtype))
        far = self.far(x)
        rows, columns = self.shape
        maps = self.fine(x + self.back(far))[..., :rows, :columns]
        return maps, self.anywhere(pooled(far))[:, 0]


class _Envelopes(nn.Module):
    """From each path's change to its features, [batch, path, time, feature]."""

    quadrature: Tensor
    running_sum: Tensor
    intact: Tensor
    fixed: Tensor

    def __init__(self, rig: WaveRig, arrays: Mapping[str, FloatArray]) -> None:
        super().__init__()
        paths, (*_, components, times) = Paths(rig), arrays["intact"].shape
        source, receiver = paths.ends
        intact = arrays["intact"].reshape(len(paths.sources), -1, components, times)
        analytic = intact[source, receiver] @ (np.eye(times) + 1j * quadrature(times))
        size = np.abs(analytic) + 0.01
        apart_m = rig.sensors_m[paths.receivers[receiver]] - rig.sources_m[paths.sources[source]]
        direct_s = np.linalg.norm(apart_m, axis=1)[:, None, None] / rig.material.p_speed_m_s
        late = (np.arange(times) - ticks_of(rig, Band(arrays), direct_s)) / times
        fixed = [
            np.log(size) / 2 + 0.5,
            3 * late,
            np.tanh(8 * late),
            np.arange(times) / times - late,
        ]
        fixed = [np.broadcast_to(x, (len(size), x.shape[1], times)) for x in fixed]
        buffers = {
            "quadrature": quadrature(times),
            "running_sum": np.triu(np.ones((times, times))),
            "intact": np.stack([analytic.real, analytic.imag]) / size,
            "fixed": np.concatenate(fixed, axis=1)[None],
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.from_numpy(values).float(), persistent=False)
        self.features = 7 * components + self.fixed.shape[2]

    def forward(self, residual: Tensor, noise: Tensor) -> Tensor:
        floor = noise[..., None, None] ** 2
        other = residual @ self.quadrature
        power = residual**2 + other**2 + 2 * floor
        arrived = power @ self.running_sum
        cosine, sine = residual * power.rsqrt(), other * power.rsqrt()
        features = [
            (power / floor).log() / 3 - 1,
            power.log() / 3 + 2,
            (arrived / arrived[..., -1:]).log() / 3 + 1,
            cosine,
            sine,
            # The phase against the intact plate's wave, which shows a shadow and a drift.
            cosine * self.intact[0] + sine * self.intact[1],
            sine * self.intact[0] - cosine * self.intact[1],
            self.fixed.expand(residual.shape[0], -1, -1, -1),
        ]
        return torch.cat(features, dim=2).transpose(2, 3)


class _TimeBlock(nn.Module):
    """A residual convolution along time, of [batch, feature, path, time]."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(channels, channels, (1, 3), 1, (0, dilation), (1, dilation))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(x.relu())  # type: ignore[no-any-return]


class _DelayAndSum(nn.Module):
    """From [batch, (path, time), feature] to images [batch, (weighting, feature), row, column].

    The sums are also weighted by the direction in which each path's way lengthens, since a crack's
    direction decides which paths hear it.
    """

    moments: Tensor
    weights: Tensor

    def __init__(self, times: FloatArray, length: int, slopes: FloatArray) -> None:
        """`times` is [row, column, path], and `slopes` is [(x, y), row, column, path]."""
        super().__init__()
        self.shape, paths = times.shape[:2], times.shape[2]
        x, y = slopes
        weights = np.stack([np.ones_like(x), x, y, x**2 - y**2, 2 * x * y], axis=2)
        weights = (weights * (times < length)[:, :, None]).reshape(-1, _WEIGHTINGS, paths)
        moments = np.rint(times).clip(0, length - 1).astype(int) + length * np.arange(paths)
        self.register_buffer("moments", torch.from_numpy(moments.ravel()), persistent=False)
        self.register_buffer("weights", torch.from_numpy(weights).float(), persistent=False)

    def forward(self, said: Tensor) -> Tensor:
        features = said.shape[2]
        # With the batch last, each look-up moves a long run of memory.
        heard = said.transpose(0, 1).flatten(1).index_select(0, self.moments)
        sums = self.weights @ torch.unflatten(heard, 0, (len(self.weights), -1))
        sums = torch.unflatten(sums, 2, (-1, features)).permute(2, 0, 1, 3).flatten(2)
        return torch.unflatten(sums, 1, self.shape).permute(0, 3, 1, 2)


def _ways_m(rig: WaveRig, shape: tuple[int, int], stride: int) -> FloatArray:
    """Each path's length by way of each of the image's cells, [row, column, path]."""
    cells = np.indices(shape).reshape(2, -1)[::-1].T
    centres_m = rig.grid.origin_m + (cells + 0.5) * stride * rig.grid.cell_m
    return path_ways_m(rig, centres_m).reshape(*shape, -1)


def _slopes(ways_m: FloatArray, rig: WaveRig, stride: int) -> FloatArray:
    """Half the ways' gradient: 1 for an echo straight back, and 0 on the direct path."""
    gradient = np.gradient(ways_m, *(stride * rig.grid.cell_m), axis=(1, 0))
    return np.asarray(np.clip(np.array(gradient) / 2, -1, 1))
