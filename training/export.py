"""Makes a bundle of a trained network: calibrates it, writes ONNX, and measures its detection."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.inference.bundle import (
    EXAMPLE_BASELINE_FILE,
    EXAMPLE_FILE,
    EXAMPLE_MAP_FILE,
    NETWORK_FILE,
    SCREENING_FILE,
    Card,
    Detectable,
    file_hashes,
)
from app.inference.model import Model, example_map, load_model, open_model
from app.inference.wave.paths import needs_baseline
from app.rigs import WaveRig
from app.rigs.files import RIG_FILE
from training.evaluate import rounded, within, write_card
from training.fit import Run
from training.networks.layers import Network
from training.onnx_file import Served, write_onnx
from training.plan import least_cases
from training.publish import publish, require_room_for_bundle
from training.real.intact import RealIntact
from training.scoring.calibration import calibrate
from training.scoring.detection import measure_detection
from training.scoring.trials import Trials

_DETECTION_SHARE = 0.6
# Each of the time that is left when it starts. The rest is for the test.
_CALIBRATION_TIME = 0.3
_DETECTION_TIME = 0.55


def export(network: Network, run: Run, out: Path, trials: Trials, *, command: str) -> Card:
    """Writes the bundle in `out`, which is left as it was if anything fails."""
    require_room_for_bundle(out, run.folder / RIG_FILE)
    card = stage(network, run, trials, command=command)
    publish(run.staged, out)
    return card


def stage(
    network: Network,
    run: Run,
    trials: Trials,
    *,
    command: str,
    intact: RealIntact | None = None,
    trial: bool = False,
) -> Card:
    """Writes the bundle in the run's own folder."""
    staged = run.staged
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir()
    for file in (RIG_FILE, SCREENING_FILE):
        shutil.copyfile(run.folder / file, staged / file)
    if intact:
        run = replace(run, limits=intact.limits_for(run))
    calibration = calibrate(network, run, within(trials, _CALIBRATION_TIME))
    served = Served(network, run.rig, calibration.cells, calibration.anywhere)
    gap = write_onnx(served, calibration.examples, staged / NETWORK_FILE)
    examples = {EXAMPLE_FILE: calibration.example}
    if isinstance(run.rig, WaveRig) and needs_baseline(run.rig):
        examples[EXAMPLE_BASELINE_FILE] = calibration.example_baseline
    for file, example in examples.items():
        if isinstance(run.rig, WaveRig):  # Its scale means nothing, and this halves the file.
            example = (example / np.abs(example).max()).astype(np.float16)
        np.save(staged / file, example)
    card = Card(
        network=type(network).__name__,
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        command=command,
        seed=trials.seed,
        trial=trial,
        thresholds=calibration.thresholds,
    )
    model = open_model(staged, card)
    np.save(staged / EXAMPLE_MAP_FILE, example_map(model, staged))
    least = least_cases(run.rig, vouches=not trial)
    trials = within(trials.share(_DETECTION_SHARE), _DETECTION_TIME, least_cases=least)
    card = _held_on(intact, model, trials) if intact else _with_detection(model, trials)
    metrics = rounded({"largest_gap_from_torch": gap, **card.metrics})
    card = card.model_copy(update={"metrics": metrics, "hashes": file_hashes(staged)})
    write_card(staged, card)
    load_model(staged)
    return card


def _with_detection(model: Model, trials: Trials) -> Card:
    detectable, curves = measure_detection(model, trials)
    return model.card.model_copy(
        update={"detectable": detectable, "metrics": {"detection_curves": curves}}
    )


def _held_on(intact: RealIntact, model: Model, trials: Trials) -> Card:
    """Each detectable length is the longer of two: in the rig's noise, and in the real noise."""
    thresholds = intact.thresholds_for(model)
    model = replace(model, card=model.card.model_copy(update={"thresholds": thresholds}))
    on_real_noise = replace(trials, add_noise=intact.noise_for(model))
    stated = _with_detection(model, within(trials, 0.5))
    real = _with_detection(model, within(on_real_noise, 1))

    def longer(*both: Detectable) -> Detectable:
        return max(both, key=lambda found: found.length_m or math.inf)

    return real.model_copy(
        update={
            "detectable": list(map(longer, stated.detectable, real.detectable)),
            "evidence": "simulated and real",
            "real_intact_measurements": intact.count,
        }
    )
