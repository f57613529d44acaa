"""One picture of a rig, to compare with the real one before any training."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.arrays import FloatArray
from app.drawing import draw_map
from app.rigs import ErtRig, Rig, WaveRig
from training.damage import draw_damage, flaw_kinds
from training.pictures.specimen import draw_damage_on, draw_sensitivity, draw_wiring, shape_of
from training.sensitivity import Sensitivity

_MOST_TRACES = 16


def rig_sheet(rig: Rig, sensitivity: Sensitivity, title: str, seed: int) -> Figure:
    width_in, height_in = shape_of(rig, 5.5)
    figure = Figure(figsize=(2 * width_in + 2, 2 * height_in + 2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    (wiring, damage), (sensing, measured) = figure.subplots(2, 2)
    draw_wiring(wiring, rig)
    wiring.set_title("Electrodes" if isinstance(rig, ErtRig) else "Receivers and sources")
    _draw_samples(damage, rig, np.random.default_rng(seed))
    draw_sensitivity(sensing, rig, sensitivity)
    if isinstance(rig, ErtRig):
        measured.plot(np.arange(len(sensitivity.baseline)) + 1, sensitivity.baseline, linewidth=0.8)
        measured.set(xlabel="reading", ylabel="V", title="The intact specimen's voltages")
    else:
        _draw_signals(measured, rig, sensitivity.baseline)
    return figure


def _draw_samples(axes: Axes, rig: Rig, rng: np.random.Generator) -> None:
    draw_map(axes, rig)
    count = 4 if rig.damage.areas else 10
    for index in range(count):
        draw_damage_on(axes, draw_damage(rig, rng), f"C{index}")
    axes.set_title(
        f"The damage of {count} samples, a colour each"
        + " (dotted: wet)" * ("wet_patch" in flaw_kinds(rig))
    )


def _draw_signals(axes: Axes, rig: WaveRig, signals: FloatArray) -> None:
    """The first shot's first component, each receiver at its own scale."""
    first_shot = (signals * rig.usable).reshape(-1, *rig.measurement_shape[-3:])[0, ..., 0]
    time_us = 1e6 * np.arange(rig.record.samples) / rig.record.sample_rate_hz
    step = -(-len(first_shot) // _MOST_TRACES)
    for receiver in range(0, len(first_shot), step):
        trace = first_shot[receiver] / (np.abs(first_shot[receiver]).max() or 1)
        axes.plot(time_us, receiver + 0.5 * step * trace, color="C0", linewidth=0.8)
    axes.set(xlabel="time (µs)", ylabel="receiver", yticks=range(0, len(first_shot), step))
    axes.set_title("The intact specimen's signals" + ", shot 0" * (rig.shots > 1))
