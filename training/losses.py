"""What our networks minimise."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy


def map_loss(maps: Tensor, anywhere: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of the cells and of a crack anywhere, and of where the damage lies.

    The last term weighs a short crack as much as a long one, which has many more cells.
    """
    cells = labels.flatten(1).sum(dim=1)
    # Dividing by the square root of the cells' number gives each size of map a loss near 1.
    by_cell = cross_entropy(maps, labels, reduction="sum") / len(maps) / labels[0].numel() ** 0.5
    log_shares = torch.log_softmax(maps.flatten(1), dim=1)
    where = (
        -(log_shares * labels.flatten(1)).sum(dim=1) / cells.clamp(min=1) - cells.clamp(min=1).log()
    )
    has_crack = labels[:, 0].flatten(1).amax(dim=1)
    loss: Tensor = by_cell + 0.1 * where.mean() + 0.2 * cross_entropy(anywhere, has_crack)
    return loss
