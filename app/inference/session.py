"""Runs a bundle's network in onnxruntime, on the provider that was asked for and no other."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from app.arrays import FloatArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, at the import.

import onnxruntime

Provider: TypeAlias = Literal["cpu", "cuda"]

OUTPUTS = ("probability", "crack_probability")
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class ProviderError(RuntimeError):
    """The provider that was asked for can't run here."""


class Session:
    def __init__(self, path: Path, provider: Provider = "cpu") -> None:
        wanted = _PROVIDERS[provider]
        if wanted not in onnxruntime.get_available_providers():
            raise ProviderError(f"{provider} needs onnxruntime-gpu: `make gpu` installs it")
        options = onnxruntime.SessionOptions()
        # Requests run side by side, which uses cores better than splitting one small graph.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            if provider == "cuda":
                onnxruntime.preload_dlls()
            self._session = onnxruntime.InferenceSession(
                path, options, providers=[wanted], enable_fallback=False
            )
        except RuntimeError as error:  # A faulty graph raises onnxruntime's own types.
            raise ProviderError(f"{provider} could not start: {error}") from error
        if wanted not in self._session.get_providers():
            raise ProviderError(
                f"{provider} could not load: it needs a GPU, its driver, CUDA and cuDNN"
            )
        self._inputs = [node.name for node in self._session.get_inputs()]

    def run(self, offered: Mapping[str, FloatArray]) -> tuple[FloatArray, FloatArray]:
        """Maps [batch, layer, row, column] and crack probabilities [batch].

        The network takes those of the offered inputs that its graph names.
        """
        feed = {name: np.ascontiguousarray(offered[name], np.float32) for name in self._inputs}
        maps, crack_probability = self._session.run(OUTPUTS, feed)
        return maps, crack_probability
