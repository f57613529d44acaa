"""The ERT paper's shear CNN in five segments, each a network for a fifth of the cells."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from training.networks.layers import Network

SEGMENTS = 5


def segment_cells(shape: tuple[int, int]) -> list[range]:
    """Each segment's cells, counted row by row from the lowest."""
    ends = (shape[0] * shape[1] * index // SEGMENTS for index in range(SEGMENTS + 1))
    return [range(*pair) for pair in pairwise(ends)]


class PaperSegmentedCnn(Network):
    """Joins the maps of segments that were trained apart."""

    input_names = ("delta_v",)

    def __init__(self, segments: Sequence[Network], shape: tuple[int, int]) -> None:
        super().__init__()
        self.segments, self.shape = nn.ModuleList(segments), shape

    def forward(self, delta_v: Tensor) -> tuple[Tensor, Tensor]:
        cells = torch.cat([segment(delta_v)[0].flatten(1) for segment in self.segments], dim=1)
        return cells.reshape(-1, 1, *self.shape), cells.amax(dim=1)
