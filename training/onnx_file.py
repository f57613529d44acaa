"""Writes a network as an ONNX graph that gives probabilities, and checks it against torch."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from app.arrays import FloatArray
from app.inference.session import OUTPUTS, Session
from app.rigs import Rig
from training.errors import TrainingError
from training.networks.layers import Network

# Weights stored in half precision move a probability by some 1e-3. A wrong graph moves it far more.
_TOLERANCE = 0.03
_HALVED_FROM_SIZE = 1024

Logits = TypeVar("Logits", Tensor, FloatArray)


@dataclass(frozen=True)
class Platt:
    """Platt's scaling of a logit, with a slope of its own on each side of even odds."""

    slope_below: float = 1.0
    slope_above: float = 1.0
    shift: float = 0.0

    def __call__(self, logit: Logits) -> Logits:
        mean, bend = self.slope_above + self.slope_below, self.slope_above - self.slope_below
        return (mean * logit + bend * abs(logit)) / 2 + self.shift


class Served(nn.Module):
    """A network with its calibration, zero outside the specimen."""

    inside: Tensor

    def __init__(self, network: Network, rig: Rig, cells: Platt, anywhere: Platt) -> None:
        super().__init__()
        self.network, self.cells, self.anywhere = network, cells, anywhere
        self.register_buffer("inside", torch.from_numpy(rig.grid.inside).float())
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        maps, anywhere = self.network(*inputs)
        return (
            torch.sigmoid(self.cells(maps)) * self.inside,
            torch.sigmoid(self.anywhere(anywhere)),
        )


def write_onnx(served: Served, examples: Sequence[Mapping[str, FloatArray]], path: Path) -> float:
    """Returns the largest gap between the file's probabilities and torch's, on the examples."""
    names = served.network.input_names
    batch = {n: np.concatenate([e[n] for e in examples], dtype=np.float32) for n in names}
    tensors = tuple(torch.from_numpy(array) for array in batch.values())
    axes = {0: torch.export.Dim("batch")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            served,
            tensors,
            input_names=names,
            output_names=OUTPUTS,
            dynamic_shapes=((axes,) * len(names),),
            opset_version=18,
            verbose=False,
        )
    assert program
    onnx.save(_slimmed(program.model_proto), path)
    with torch.no_grad():
        expected = [output.numpy() for output in served(*tensors)]
    session = Session(path)
    pairs = [
        *zip(session.run(batch), expected, strict=True),
        *zip(session.run(examples[0]), (e[:1] for e in expected), strict=True),
    ]
    gap = float(np.max([np.abs(ours - theirs).max() for ours, theirs in pairs]))
    if not gap <= _TOLERANCE:
        raise TrainingError(f"the exported network's probabilities are {gap:.3g} off torch's")
    return gap


def _slimmed(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without the exporter's notes, which name source files, and with large weights halved.

    Arithmetic stays in single precision: onnxruntime widens the weights once, as it loads.
    """
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    for weights in graph.initializer:
        array, name = numpy_helper.to_array(weights), weights.name
        is_large = array.dtype == np.float32 and array.size >= _HALVED_FROM_SIZE
        if is_large and 1e-3 < np.abs(array).max() < 1e4:
            weights.CopyFrom(numpy_helper.from_array(array.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
    return model
