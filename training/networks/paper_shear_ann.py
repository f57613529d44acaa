"""The ERT paper's dense network for shear cracks (its table 4, with the text's three layers)."""

from torch import nn

from training.networks.paper_ert_layers import PaperErtNetwork, dense_layers


class PaperShearAnn(PaperErtNetwork):
    def __init__(self, readings: int, shape: tuple[int, int], narrowing: int = 1) -> None:
        hidden = [900 // narrowing] * 3
        super().__init__(readings, shape, dense_layers(readings, hidden, shape, nn.ELU))
