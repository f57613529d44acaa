"""The ERT paper's convolutional network for shear cracks (its table 5)."""

from math import isqrt

from torch import nn

from training.networks.paper_ert_layers import PaperErtNetwork, dense_layers

_FILTERS = 32


class PaperShearCnn(PaperErtNetwork):
    """Reads the voltages as a square image. The table's 1 × 1 poolings change nothing."""

    def __init__(self, readings: int, shape: tuple[int, int], narrowing: int = 1) -> None:
        side = isqrt(readings)
        layers = nn.Sequential(
            nn.Unflatten(1, (1, side, side)),
            nn.Conv2d(1, _FILTERS, 2, stride=2),
            nn.Conv2d(_FILTERS, _FILTERS, 2),
            nn.Flatten(),
            dense_layers(_FILTERS * (side // 2 - 1) ** 2, [4500 // narrowing] * 3, shape, nn.ReLU),
        )
        super().__init__(readings, shape, layers)
