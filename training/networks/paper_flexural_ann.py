"""The ERT paper's network for flexural cracks (its table 3)."""

from torch import nn

from training.networks.paper_ert_layers import PaperErtNetwork, dense_layers


class PaperFlexuralAnn(PaperErtNetwork):
    def __init__(self, readings: int, shape: tuple[int, int], narrowing: int = 1) -> None:
        hidden = [2000 // narrowing] * 2
        super().__init__(readings, shape, dense_layers(readings, hidden, shape, nn.ReLU))
