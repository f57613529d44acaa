"""Tells the changes that damage can give from others that a linear fit explains as well.

Damage fills only a thin, curved part of the space that its effects span. A small network learns
that part, by contrast with the same readings wired wrongly.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from app.arrays import FloatArray

LAYERS = 3
Array = TypeVar("Array", bound=Any)


def layer_names(layer: int) -> tuple[str, str]:
    """The keys of a layer's weights and bias among screening's arrays."""
    return f"critic_weights_{layer}", f"critic_bias_{layer}"


def features(components: FloatArray, damage_axes: int) -> FloatArray:
    """Of a fit's [batch, component]: the shape of the damage, its size, and the drift's size."""
    return np.hstack([components[:, :damage_axes], components[:, -2:] - 3])


def log_odds(x: Array, layers: Sequence[tuple[Array, Array]]) -> Array:
    """That each row of features comes from a mistake. It takes NumPy's arrays or torch's."""
    for weights, bias in layers[:-1]:
        x = (x @ weights + bias).clip(min=0)
    weights, bias = layers[-1]
    odds: Array = (x @ weights + bias)[:, 0]
    return odds


class Critic:
    def __init__(self, arrays: Mapping[str, FloatArray]) -> None:
        self._layers = [
            (arrays[weights].astype(np.float32), arrays[bias].astype(np.float32))
            for weights, bias in map(layer_names, range(LAYERS))
        ]

    def strangeness(self, components: FloatArray) -> FloatArray:
        return log_odds(features(components, len(self._layers[0][0]) - 2), self._layers)
