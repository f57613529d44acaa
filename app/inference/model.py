"""A bundle, loaded and checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.arrays import FloatArray
from app.inference.bundle import (
    EXAMPLE_BASELINE_FILE,
    EXAMPLE_FILE,
    EXAMPLE_MAP_FILE,
    NETWORK_FILE,
    SCREENING_FILE,
    BundleError,
    Card,
    files_of,
    read_card,
)
from app.inference.ert.screening import ErtScreen
from app.inference.measurement import Baseline, Measurement
from app.inference.screening import Screen
from app.inference.session import Provider, ProviderError, Session
from app.inference.wave.path_screening import PathScreen
from app.inference.wave.paths import needs_baseline
from app.inference.wave.screening import WaveScreen
from app.rigs import ErtRig, Rig, load_rig
from app.rigs.files import RIG_FILE

__all__ = [
    "Model",
    "Provider",
    "ProviderError",
    "example_map",
    "load_model",
    "open_model",
    "screen_for",
]

# CUDA's TensorFloat arithmetic moves a probability by some 1e-3; damage moves it by far more.
_EXAMPLE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Model:
    name: str
    version: str
    rig: Rig
    card: Card
    provider: Provider
    screen: Screen
    session: Session


def screen_for(rig: Rig, arrays: Mapping[str, FloatArray], limits: Mapping[str, float]) -> Screen:
    if isinstance(rig, ErtRig):
        return ErtScreen(rig, arrays, limits)
    return (PathScreen if needs_baseline(rig) else WaveScreen)(rig, arrays, limits)


def example_map(model: Model, folder: Path) -> FloatArray:
    """What the model makes of its bundle's example."""
    example = Measurement.of(model.rig.method, np.load(folder / EXAMPLE_FILE))
    baselines = [Baseline(np.load(path)) for path in folder.glob(EXAMPLE_BASELINE_FILE)]
    screened = model.screen.screen(example, baselines)
    if screened.inputs is None:
        raise BundleError(f"its example is refused: {screened.issues[0]}")
    maps, _ = model.session.run(screened.inputs)
    return np.asarray(maps[0])


def open_model(folder: Path, card: Card, provider: Provider = "cpu") -> Model:
    """The model that a folder's files make with this card, unchecked."""
    rig = load_rig(folder / RIG_FILE)
    with np.load(folder / SCREENING_FILE) as file:
        arrays = dict(file)
    screen = screen_for(rig, arrays, card.thresholds.misfit)
    session = Session(folder / NETWORK_FILE, provider)
    return Model(folder.absolute().name, card.version, rig, card, provider, screen, session)


def load_model(bundle: Path, provider: Provider = "cpu") -> Model:
    """Checks a bundle's hashes, opens it and runs its example. It takes the folder's name."""
    card, folder = read_card(bundle), files_of(bundle)
    try:
        model = open_model(folder, card, provider)
        gap = np.abs(example_map(model, folder) - np.load(folder / EXAMPLE_MAP_FILE)).max()
    except ProviderError:
        raise
    except Exception as error:  # onnxruntime's errors have no narrower type in common.
        raise BundleError(f"it can't be run: {error}") from error
    if not gap <= _EXAMPLE_TOLERANCE:
        raise BundleError(f"its example's map is off by {gap:.3g}")
    return replace(model, name=Path(os.path.normpath(bundle.absolute())).name)
