"""Our ERT network: a residual MLP over the fit's components, then the shared decoder."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from app.arrays import FloatArray
from app.rigs import ErtRig
from training.batches import principal_axes
from training.networks.layers import Coarse, Decoder, Network, soft_log

_LEVEL_AXES = 192
_CELL_FEATURES = 16


class _MlpBlock(nn.Module):
    """A gated unit, since voltages depend on products of what damage does."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.value, self.gate = nn.Linear(width, hidden), nn.Linear(width, hidden)
        self.out = nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        h = self.norm(x)
        return x + self.out(self.value(h) * nn.functional.silu(self.gate(h)))  # type: ignore[no-any-return]


class ErtNet(Network):
    input_names = ("components", "delta_v", "alive")
    centre: Tensor
    scale: Tensor
    level_axes: Tensor

    def __init__(self, rig: ErtRig, arrays: Mapping[str, FloatArray]) -> None:
        super().__init__()
        # Fewer electrodes tell less, and a narrower network learns that sooner.
        width, channels = min(384, 16 * len(rig.sensors_m)), 48
        components = arrays["damage_factor"].shape[1] + arrays["drift_factor"].shape[1] + 2
        levels = min(_LEVEL_AXES, rig.measurement_shape[0])
        # Above this, a reading's noise grows with it; its logarithm's doesn't.
        self.knee_v = float(arrays["noise_floor_v"]) / max(rig.noise.share_of_difference, 1e-3)
        self.register_buffer("level_axes", torch.zeros(rig.measurement_shape[0], levels))
        self.register_buffer("centre", torch.zeros(components + levels))
        self.register_buffer("scale", torch.ones(components + levels))
        coarse = Coarse.of(rig)
        self.mlp = nn.Sequential(
            nn.Linear(components + levels + len(rig.sensors_m), width),
            *(_MlpBlock(width, width) for _ in range(3)),
            nn.LayerNorm(width),
            nn.Linear(width, coarse.rows * coarse.columns * _CELL_FEATURES),
            nn.Unflatten(1, (coarse.rows, coarse.columns, _CELL_FEATURES)),
            nn.Linear(_CELL_FEATURES, channels),
        )
        self.decoder = Decoder(rig, channels, blocks=3, fine_channels=16, fine_blocks=1)

    def adapt(self, draw_inputs: Callable[[], Mapping[str, FloatArray]]) -> None:
        inputs = {name: torch.from_numpy(array) for name, array in draw_inputs().items()}
        levels = soft_log(inputs["delta_v"] / self.knee_v)
        _, axes = principal_axes(levels.numpy(), self.level_axes.shape[1])
        self.level_axes[:, : len(axes)] = torch.from_numpy(axes.T)
        features = self._features(inputs["components"], inputs["delta_v"])
        self.centre.copy_(features.median(dim=0).values)
        # A quantile, since drift gives a few of the features very long tails.
        spread = (features - self.centre).abs().quantile(0.7, dim=0)
        self.scale.copy_(0.5 / spread.clamp(min=1e-3))

    def _features(self, components: Tensor, delta_v: Tensor) -> Tensor:
        levels = soft_log(delta_v / self.knee_v) @ self.level_axes
        return torch.cat([components, levels], dim=1)

    def forward(self, components: Tensor, delta_v: Tensor, alive: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(components.device.type, enabled=False):
            features = 2 * soft_log(
                (self._features(components, delta_v) - self.centre) * self.scale
            )
        x = self.mlp(torch.cat([features, 3 * (1 - alive)], dim=1))
        return self.decoder(x.permute(0, 3, 1, 2))  # type: ignore[no-any-return]
