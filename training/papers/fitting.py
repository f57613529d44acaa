"""Trains one of a study's networks in a folder of its own, once."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from app.arrays import FloatArray
from training.errors import TrainingError
from training.files import atomic, write_text
from training.fit import CHECKPOINT_FILE, WEIGHTS_FILE
from training.loop import History, Lesson, Optimisers, train
from training.networks.layers import Network

_HISTORY_FILE = "history.json"


def network_folder(study: Path, name: str) -> Path:
    return study / "networks" / name


def adam(rate: float, l2: float = 0.0) -> Optimisers:
    """Adam on the loss plus l2 ‖w‖², where w leaves out the biases."""

    def optimisers(network: Network) -> list[torch.optim.Optimizer]:
        groups: list[dict[str, Any]] = [
            {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 2 * l2},
            {"params": [p for p in network.parameters() if p.ndim == 1]},
        ]
        return [torch.optim.Adam(groups, lr=rate, fused=True)]

    return optimisers


def is_fitted(folder: Path) -> bool:
    return (folder / _HISTORY_FILE).is_file()


def fit_network(network: Network, lesson: Lesson, folder: Path) -> None:
    """Trains, or goes on training, and keeps the best weights and the history."""
    folder.mkdir(parents=True, exist_ok=True)
    history = train(network, lesson, folder / CHECKPOINT_FILE)
    with atomic(folder / WEIGHTS_FILE) as partial:
        torch.save(network.state_dict(), partial)
    write_text(folder / _HISTORY_FILE, json.dumps(asdict(history)))
    (folder / CHECKPOINT_FILE).unlink()  # It is four times the weights' size.


def read_history(folder: Path) -> History:
    return History(**json.loads((folder / _HISTORY_FILE).read_bytes()))


def load_weights(network: Network, folder: Path) -> Network:
    if not is_fitted(folder):
        raise TrainingError(f"{folder} is unfinished: run the same `reproduce` again")
    network.load_state_dict(torch.load(folder / WEIGHTS_FILE, mmap=True), assign=True)
    return network.eval()


@torch.no_grad()
def probabilities(network: Network, inputs: Mapping[str, FloatArray]) -> FloatArray:
    """Of a crack in each cell, [sample, layer, row, column]."""
    maps, _ = network.on({name: torch.from_numpy(array) for name, array in inputs.items()})
    return np.asarray(maps.sigmoid().numpy())
