"""The 1D-CNN detector of Wuttke, Lyu, Sattari and Rizvi."""

from itertools import pairwise
from math import isqrt

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.rigs import WaveRig
from training.networks.layers import Network

MAP_CELLS = (16, 16)
_FILTERS, _KERNELS, _POOL = (16, 32, 64), (7, 3, 3), 4
_RECEIVER_CHANNELS = 64
_PLATE_CHANNELS, _PLATE_CELLS = 32, 4


class TimeBlock(nn.Module):
    """Two convolutions along time, pooling, batch normalisation and a leaky ReLU.

    Signals are [batch, channel, receiver, time]. The paper pools last. Pooling commutes with the
    two rising functions that follow it here, and leaves them a quarter of the work.
    """

    def __init__(self, channels: int, filters: int, kernel: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(channels, filters, kernel, bias=False)
        self.second = nn.Conv1d(filters, filters, kernel, bias=False)
        self.out = nn.Sequential(nn.BatchNorm2d(filters), nn.LeakyReLU(inplace=True))

    def kernel(self) -> Tensor:
        """Nothing lies between the two convolutions, so they are one: [filter, channel, time]."""
        with torch.autocast(self.first.weight.device.type, enabled=False):
            return functional.conv_transpose1d(self.second.weight, self.first.weight)

    def forward(self, x: Tensor) -> Tensor:
        taps = self.kernel()[:, :, None]
        x = functional.conv2d(x, taps, padding=(0, taps.shape[-1] // 2))
        return self.out(functional.max_pool2d(x, (1, _POOL)))  # type: ignore[no-any-return]


class PaperWaveCnn(Network):
    input_names = ("record",)

    def __init__(self, rig: WaveRig) -> None:
        super().__init__()
        receivers, samples, components = rig.measurement_shape
        self.side = isqrt(receivers)
        widths = pairwise((components, *_FILTERS))
        self.extractor = nn.Sequential(
            *(TimeBlock(*width, kernel) for width, kernel in zip(widths, _KERNELS, strict=True))
        )
        # A convolution whose kernel covers its whole input is a dense layer.
        times = samples // _POOL ** len(_FILTERS)
        self.over_time = nn.Linear(times * _FILTERS[-1], _RECEIVER_CHANNELS, bias=False)
        self.after_time = _activation(_RECEIVER_CHANNELS)
        self.over_receivers = nn.Linear(
            receivers * _RECEIVER_CHANNELS, _PLATE_CELLS**2 * _PLATE_CHANNELS
        )
        last = nn.Conv2d(4, 1, 1)
        assert last.bias is not None
        nn.init.constant_(last.bias, -2.0)  # Few cells are cracked.
        self.predictor = nn.Sequential(
            _activation(_PLATE_CHANNELS),
            nn.ConvTranspose2d(_PLATE_CHANNELS, 32, 4, stride=2, padding=1),
            _activation(32),
            nn.ConvTranspose2d(32, 4, 4, stride=2, padding=1),
            _activation(4),
            last,
        )

    def forward(self, record: Tensor) -> tuple[Tensor, Tensor]:
        patterns = self.extractor(normalised(record).permute(0, 3, 1, 2))
        by_receiver = self.over_time(patterns.permute(0, 2, 3, 1).flatten(2))
        by_receiver = self.after_time(by_receiver[:, :, None].permute(0, 3, 1, 2))
        plate = self.over_receivers(by_receiver.permute(0, 2, 3, 1).flatten(1))
        plate = plate.unflatten(1, (_PLATE_CELLS, _PLATE_CELLS, -1)).permute(0, 3, 1, 2)
        maps = self.predictor(plate)
        return maps, maps.flatten(1).amax(dim=1)


def normalised(record: Tensor) -> Tensor:
    """Each record from −1 at its least to 1 at its largest. A missing reading counts as 0 m."""
    record = record.float().nan_to_num()
    low, high = record.amin((1, 2, 3), keepdim=True), record.amax((1, 2, 3), keepdim=True)
    return (record - (high + low) / 2) / ((high - low) / 2)


def _activation(channels: int) -> nn.Module:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.LeakyReLU())
