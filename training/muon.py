"""Our networks' optimisers: Muon for the weight matrices, AdamW for the rest.

Muon steps along the nearest orthogonal matrix to the momentum, and so reaches a given loss in
fewer samples. torch's own takes no convolution kernels, so it is given them as matrices.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MATRIX_RATE = 4e-3
_OTHER_RATE = 3e-3


class _KernelMuon(torch.optim.Muon):
    def __init__(self, weights: list[Tensor]) -> None:
        self._pairs = [(weight, _as_matrix(weight.detach())) for weight in weights]
        matrices = [matrix for _, matrix in self._pairs]
        super().__init__(
            matrices, lr=_MATRIX_RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw", ns_steps=4
        )

    def step(self, closure: Any = None) -> Any:
        for weight, matrix in self._pairs:
            assert weight.grad is not None
            matrix.grad = _as_matrix(weight.grad)
        return super().step(closure)  # type: ignore[no-untyped-call]


def _as_matrix(weight: Tensor) -> Tensor:
    """A view of a dense layer's weights, or of a channels-last kernel's."""
    return weight.movedim(1, -1).view(len(weight), -1)


def optimisers(network: nn.Module) -> list[torch.optim.Optimizer]:
    layers = [m for m in network.modules() if isinstance(m, nn.Linear | nn.Conv2d)]
    weights: list[Tensor] = [layer.weight for layer in layers if len(layer.weight) >= 16]
    others = [p for p in network.parameters() if all(p is not weight for weight in weights)]
    return [
        _KernelMuon(weights),
        torch.optim.AdamW(others, lr=_OTHER_RATE, weight_decay=0.0, fused=True),
    ]
