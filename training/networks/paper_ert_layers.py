"""What the networks of Chen, Gallet, Huang, Liu and Smyl share."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from app.arrays import FloatArray
from training.networks.layers import Network

_DROPOUT = 0.5


class PaperErtNetwork(Network):
    """Standardises each difference voltage, and reads its layers' output as a map."""

    input_names = ("delta_v",)
    mean_v: Tensor
    spread_v: Tensor

    def __init__(self, readings: int, shape: tuple[int, int], layers: nn.Module) -> None:
        super().__init__()
        self.shape, self.layers = shape, layers
        self.register_buffer("mean_v", torch.zeros(readings))
        self.register_buffer("spread_v", torch.ones(readings))

    def adapt(self, draw_inputs: Callable[[], Mapping[str, FloatArray]]) -> None:
        delta_v = torch.from_numpy(draw_inputs()["delta_v"])
        self.spread_v, self.mean_v = torch.std_mean(delta_v, dim=0)

    def forward(self, delta_v: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.layers((delta_v - self.mean_v) / self.spread_v)
        return cells.unflatten(1, (1, *self.shape)), cells.amax(dim=1)


def dense_layers(
    inputs: int, hidden: Sequence[int], shape: tuple[int, int], activation: type[nn.Module]
) -> nn.Sequential:
    """Hidden layers, each with dropout, then a logit for each cell."""
    layers = nn.Sequential()
    for before, after in pairwise((inputs, *hidden)):
        layers.extend([nn.Linear(before, after), activation(), nn.Dropout(_DROPOUT)])
    last = nn.Linear(hidden[-1], shape[0] * shape[1])
    nn.init.constant_(last.bias, -4.0)  # Few cells are cracked.
    return layers.append(last)
