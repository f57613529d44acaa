"""What the training loop needs of a method: screening's arrays, and batches of network inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from app.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Batch:
    inputs: Mapping[str, FloatArray]
    labels: BoolArray
    """Shape [sample, layer, row, column]."""


class Batches(Protocol):
    def __len__(self) -> int:
        """The number of samples."""
        ...

    def draw(self, indices: IntArray, rng: np.random.Generator) -> Batch:
        """These samples as the server would hand them to a network, with new noise and faults."""
        ...


class ScreenedBatches(Batches, Protocol):
    def misfit(self, indices: IntArray, rng: np.random.Generator) -> Mapping[str, FloatArray]:
        """Each of screening's statistics, for each of these samples."""
        ...

    def change(self, indices: IntArray, rng: np.random.Generator) -> Mapping[str, FloatArray]:
        """How far these samples' specimens, when intact, lie from each kind of reference."""
        ...


def joined(parts: Sequence[Mapping[str, FloatArray]]) -> dict[str, FloatArray]:
    """Several batches' named arrays, end to end."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def log_uniform(
    rng: np.random.Generator, low: float, high: float, size: int | tuple[int, ...]
) -> FloatArray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size)).astype(np.float32)


def principal_axes(rows: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """The rms along the leading axes of uncentred rows, and those axes as [axis, column]."""
    count = min(count, *rows.shape)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        _, singular, axes = torch.svd_lowrank(
            torch.from_numpy(rows.astype(np.float32)), q=min(count + 32, *rows.shape), niter=4
        )
    return singular[:count].numpy() / np.sqrt(len(rows)), axes[:, :count].T.numpy()
