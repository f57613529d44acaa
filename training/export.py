"""Makes a bundle of a trained network: calibrates it, writes ONNX, and measures its detection."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from app.inference.bundle import (
    CARD_FILE,
    EXAMPLE_FILE,
    EXAMPLE_MAP_FILE,
    HASHED_FILES,
    NETWORK_FILE,
    SCREENING_FILE,
    Card,
    file_hashes,
)
from app.inference.model import example_map, load_model, open_model
from app.rigs import WaveRig
from app.rigs.files import RIG_FILE
from training.errors import TrainingError
from training.evaluate import rounded, write_card
from training.files import atomic
from training.fit import Run
from training.networks.layers import Network
from training.onnx_file import Served, write_onnx
from training.scoring.calibration import calibrate
from training.scoring.detection import measure_detection
from training.scoring.trials import Trials

_DETECTION_SHARE = 0.6


def export(network: Network, run: Run, out: Path, trials: Trials, *, command: str) -> Card:
    """Writes the bundle in `out`, which is left as it was if anything fails."""
    require_room_for_bundle(out, run.folder / RIG_FILE)
    calibration = calibrate(network, run, trials)
    with TemporaryDirectory(dir=run.folder) as name:
        staged = Path(name)
        for file in (RIG_FILE, SCREENING_FILE):
            shutil.copyfile(run.folder / file, staged / file)
        served = Served(network, run.rig, calibration.cells, calibration.anywhere)
        gap = write_onnx(served, calibration.examples, staged / NETWORK_FILE)
        example = calibration.example
        if isinstance(run.rig, WaveRig):  # Its scale means nothing, and this halves the file.
            example = (example / np.abs(example).max()).astype(np.float16)
        np.save(staged / EXAMPLE_FILE, example)
        card = Card(
            network=type(network).__name__,
            parameters=sum(parameter.numel() for parameter in network.parameters()),
            command=command,
            seed=trials.seed,
            thresholds=calibration.thresholds,
        )
        model = open_model(staged, card)
        np.save(staged / EXAMPLE_MAP_FILE, example_map(model, staged))
        detectable, curves = measure_detection(model, trials.share(_DETECTION_SHARE))
        metrics = rounded({"largest_gap_from_torch": gap, "detection_curves": curves})
        update = {"detectable": detectable, "metrics": metrics, "hashes": file_hashes(staged)}
        card = card.model_copy(update=update)
        write_card(staged, card)
        load_model(staged)
        out.mkdir(parents=True, exist_ok=True)
        for file in (*HASHED_FILES, CARD_FILE):
            with atomic(out / file) as partial:
                shutil.copyfile(staged / file, partial)
    return card


def require_room_for_bundle(out: Path, rig_path: Path) -> None:
    """Refuses a place where the bundle's rig file would replace a different one of the user's."""
    if out.exists() and not out.is_dir():
        raise TrainingError(f"{out} is a file, and a bundle is a folder")
    there = out / RIG_FILE
    if there.exists() and there.read_bytes() != rig_path.read_bytes():
        raise TrainingError(f"{out} holds another {RIG_FILE}: choose another folder, or delete it")
