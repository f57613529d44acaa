"""Our wave network. It keeps each receiver's place, which the paper's loses.

Receivers are set on the nodes of a grid. Short windows of time are read alike, over neighbouring
nodes, so that a scattered front looks the same whenever it passes; only then is time folded away.
"""

from collections.abc import Mapping

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from app.arrays import FloatArray, IntArray
from app.rigs import WaveRig
from training.networks.layers import Coarse, ConvBlock, Decoder, Network

_MOST_NODES_A_SIDE = 14
_WINDOWS = 15


class WaveNet(Network):
    input_names = ("signals", "less_simulation", "less_baseline", "alive")
    receiver_at: Tensor
    corners: Tensor

    def __init__(self, rig: WaveRig, arrays: Mapping[str, FloatArray]) -> None:
        super().__init__()
        _, _, _, components, times = arrays["intact_basis"].shape
        nodes = _NodeGrid(rig)
        self.node_shape, self.coarse = nodes.shape, Coarse.of(rig)
        self.register_buffer("receiver_at", torch.from_numpy(nodes.receivers()), persistent=False)
        self.register_buffer("corners", torch.from_numpy(nodes.corners(rig)), persistent=False)
        self.hop = times // (_WINDOWS + 1)
        window, node, channels = 32, 96, 80
        self.hear = nn.Linear(3 * components * self.hop, 2 * window, bias=False)
        self.state = nn.Linear(5, window)
        self.fronts = nn.Sequential(
            nn.Conv2d(window, window, 3, padding=1, bias=False),
            nn.BatchNorm2d(window),
            nn.ReLU(),
            ConvBlock(window),
        )
        self.fold = nn.Sequential(nn.Linear(_WINDOWS * window, node), nn.LayerNorm(node), nn.ReLU())
        self.gather = nn.Linear(4 * node, channels)
        self.decoder = Decoder(rig, channels, blocks=4, fine_channels=32, fine_blocks=2)

    def forward(
        self, signals: Tensor, less_simulation: Tensor, less_baseline: Tensor, alive: Tensor
    ) -> tuple[Tensor, Tensor]:
        # Each change is heard at unit size, so that a short crack sounds like a long one.
        changes = (less_simulation, less_baseline)
        sizes = [c.flatten(1).norm(dim=1) / c[0].numel() ** 0.5 + 1e-6 for c in changes]
        heard = [
            signals,
            *(c / s[:, None, None, None] for c, s in zip(changes, sizes, strict=True)),
        ]
        x = torch.cat(heard, dim=2)[..., : (_WINDOWS + 1) * self.hop]
        # [batch, hop, receiver, what is heard in the hop]
        x = torch.unflatten(x, -1, (_WINDOWS + 1, self.hop)).permute(0, 3, 1, 2, 4).flatten(3)
        first, second = self.hear(x).chunk(2, dim=-1)
        paired = (sizes[1] > 2e-6).float()
        whole = torch.stack(
            [sizes[0].log() + 1.5, paired * (sizes[1].log() / 2 + 1), paired], dim=1
        )
        state = torch.cat(
            [whole[:, None].expand(-1, alive.shape[1], -1), torch.stack([alive, 1 - alive], -1)], -1
        )
        x = first[:, :-1] + second[:, 1:] + self.state(state)[:, None]
        x = torch.unflatten(_take(x.flatten(0, 1), self.receiver_at), 1, self.node_shape)
        x = self.fronts(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        x = self.fold(
            torch.unflatten(x.flatten(1, 2), 0, (-1, _WINDOWS)).transpose(1, 2).flatten(2)
        )
        x = _take(x, self.corners).reshape(
            -1, self.coarse.rows, self.coarse.columns, 4 * x.shape[2]
        )
        return self.decoder(self.gather(x).permute(0, 3, 1, 2))  # type: ignore[no-any-return]


def _take(x: Tensor, indices: Tensor) -> Tensor:
    """Rows of [batch, row, feature], where the index past the last gives zeros."""
    return nn.functional.pad(x, (0, 0, 0, 1)).index_select(1, indices)


class _NodeGrid:
    """A square grid over the receivers, at their usual spacing."""

    def __init__(self, rig: WaveRig) -> None:
        self._sensors_m = rig.sensors_m
        self._origin_m, span_m = rig.sensors_m.min(axis=0), np.ptp(rig.sensors_m, axis=0)
        gaps_m = KDTree(rig.sensors_m).query(rig.sensors_m, k=[2])[0]
        usual_m = min(float(np.median(gaps_m)), rig.specimen.size_m / 4)
        self._pitch_m = max(usual_m, float(span_m.max()) / (_MOST_NODES_A_SIDE - 1)) or usual_m
        columns, rows = np.rint(span_m / self._pitch_m).astype(int) + 1
        while rows * columns < len(rig.sensors_m):
            rows, columns = rows + 1, columns + 1
        self.shape = int(rows), int(columns)

    def receivers(self) -> IntArray:
        """Each node's receiver, or their number where it has none. Each gets a node of its own."""
        row, column = np.indices(self.shape).reshape(2, -1)
        nodes_m = self._origin_m + self._pitch_m * np.column_stack([column, row])
        node, receiver = linear_sum_assignment(cdist(nodes_m, self._sensors_m, "sqeuclidean"))
        at = np.full(len(nodes_m), len(self._sensors_m))
        at[node] = receiver
        return at

    def corners(self, rig: WaveRig) -> IntArray:
        """The four nodes round each coarse cell's centre, or the nodes' number for none."""
        coarse, (rows, columns) = Coarse.of(rig), self.shape
        cells = np.indices((coarse.rows, coarse.columns)).reshape(2, -1)[::-1].T
        centres_m = rig.grid.origin_m + (cells + 0.5) * coarse.stride * rig.grid.cell_m
        lowest = np.floor((centres_m - self._origin_m) / self._pitch_m).astype(int)
        # Far outside the receivers, a cell still hears the outermost.
        lowest = lowest.clip(-1, (columns - 1, rows - 1))
        column, row = np.moveaxis(lowest[:, None] + [(0, 0), (1, 0), (0, 1), (1, 1)], -1, 0)
        exists = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        return np.where(exists, row * columns + column, rows * columns).ravel()
