"""The parts that our wave and ERT networks share. Images are [batch, channel, row, column]."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil, sqrt

import torch
from torch import Tensor, nn

from app.arrays import FloatArray
from app.rigs import Rig

# The coarse grid has about this many cells, whatever the map's size.
_COARSE_CELLS = 100


class Network(nn.Module):
    """Gives the logits of the map [batch, layer, row, column] and of a crack anywhere [batch]."""

    input_names: tuple[str, ...]

    def on(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        maps, anywhere = self(*(inputs[name] for name in self.input_names))
        return maps.float(), anywhere.float()

    def adapt(self, draw_inputs: Callable[[], Mapping[str, FloatArray]]) -> None:
        """Sets the fixed normalisation from a large batch, before training."""


@dataclass(frozen=True)
class Coarse:
    """A grid whose cells each cover `stride` × `stride` of the map's, from the lower left."""

    rows: int
    columns: int
    stride: int

    @classmethod
    def of(cls, rig: Rig) -> "Coarse":
        rows, columns = rig.grid.shape
        stride = 2 * ceil(sqrt(rows * columns / _COARSE_CELLS) / 2)
        return cls(ceil(rows / stride), ceil(columns / stride), stride)


class ConvBlock(nn.Module):
    """A residual 3 × 3 convolution, then a 1 × 1."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.out = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.out(self.norm(self.mix(x)).relu())  # type: ignore[no-any-return]


class Context(nn.Module):
    """Tells each cell what the whole image holds."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.net(pooled(x))[..., None, None]  # type: ignore[no-any-return]


def pooled(x: Tensor) -> Tensor:
    """Each channel's largest value. As a pooling, its gradient costs a tenth of `amax`'s."""
    return nn.functional.max_pool2d(x, x.shape[2:]).flatten(1)


class Unfold(nn.Module):
    """Spreads each cell's channels over `factor` × `factor` finer cells."""

    def __init__(self, factor: int) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        # Unlike PixelShuffle this moves whole runs of channels, which is several times faster.
        cells = torch.unflatten(x.permute(0, 2, 3, 1), 3, (self.factor, self.factor, -1))
        return cells.transpose(2, 3).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


class Decoder(nn.Module):
    """From features on the coarse grid to the two outputs."""

    def __init__(
        self, rig: Rig, channels: int, blocks: int, fine_channels: int, fine_blocks: int
    ) -> None:
        super().__init__()
        coarse, self.shape = Coarse.of(rig), rig.grid.shape
        self.place = nn.Parameter(0.1 * torch.randn(1, channels, coarse.rows, coarse.columns))
        layers: list[nn.Module] = [ConvBlock(channels) for _ in range(blocks)]
        layers.insert(ceil(blocks / 2), Context(channels))
        self.coarse = nn.Sequential(*layers, nn.BatchNorm2d(channels))
        cells = rig.map_layers * (coarse.stride // 2) ** 2
        last = nn.Conv2d(fine_channels, cells, 1)
        assert last.bias is not None
        nn.init.constant_(last.bias, -4.0)  # Few cells are damaged.
        self.fine = nn.Sequential(
            nn.Conv2d(channels, 4 * fine_channels, 1),
            Unfold(2),
            *(ConvBlock(fine_channels) for _ in range(fine_blocks)),
            nn.ReLU(),
            last,
            Unfold(coarse.stride // 2),
        )
        self.anywhere = nn.Sequential(nn.Linear(channels, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.coarse(x + self.place.to(x.dtype))
        rows, columns = self.shape
        return self.fine(x)[..., :rows, :columns], self.anywhere(pooled(x))[:, 0]


def soft_log(x: Tensor) -> Tensor:
    """Linear near zero and logarithmic far from it."""
    return x.sign() * (1 + x.abs()).log()
