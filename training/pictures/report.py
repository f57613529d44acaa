"""A model's report: one HTML file that needs no other, and no network."""

import base64
import io
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.drawing import draw_map
from app.inference.model import Model
from app.inference.screening import BASELINE
from app.rigs import Rig
from training.damage import Damage, draw_one, flaw_kinds, largest_size_m
from training.pictures.curves import REFERENCE_NAMES, draw_detection, draw_reliability
from training.pictures.specimen import draw_damage_on, draw_sensitivity, shape_of
from training.scoring.detection import is_hit
from training.scoring.trials import Case, Trials, cases
from training.sensitivity import measure_sensitivity
from training.simulator import Stream

_SHOWN_CASES = 6
_MOST_PROBES = 600
# Series of the test's stream that no measure draws from.
_SHOWN_PART, _PROBE_PART = 200, 201


def report_html(model: Model, name: str, trials: Trials) -> str:
    pages = Environment(
        loader=PackageLoader("training"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {"mm": _millimetres, "percent": lambda share: f"{100 * share:.1f}%"}
    shown = cases(model.rig, Stream.TEST, replace(trials, count=_SHOWN_CASES), part=_SHOWN_PART)
    return pages.get_template("report.html").render(
        name=name,
        rig=model.rig,
        card=model.card,
        references=REFERENCE_NAMES,
        maps=_as_png(_maps_beside_the_truth(model, shown)),
        curves=_as_png(_curves(model)),
        blind_spots=_as_png(_blind_spots(model, trials)),
    )


def _millimetres(length_m: float | None) -> str:
    return f"{1e3 * length_m:.3g} mm" if length_m else "none"


def _as_png(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return base64.b64encode(picture.getvalue()).decode()


def _maps_beside_the_truth(model: Model, shown: Iterable[Case]) -> Figure:
    rig = model.rig
    width_in, height_in = shape_of(rig, 2.8)
    rows = _SHOWN_CASES // 2
    figure = Figure(figsize=(4 * width_in, rows * (height_in + 0.4)))
    layout = {"left": 0, "right": 1, "bottom": 0, "top": 0.94, "wspace": 0.04, "hspace": 0.16}
    panels = figure.subplots(rows, 4, gridspec_kw=layout).reshape(-1, 2)
    for number, (case, (truth, answer)) in enumerate(zip(shown, panels, strict=True), 1):
        assessment = case.assess(model, BASELINE)
        found = assessment.findings
        draw_map(truth, rig)
        draw_damage_on(truth, case.damage)
        draw_map(answer, rig, assessment.maps, cracks=found.cracks, regions=found.regions or ())
        truth.set_title(f"{number}: the truth")
        answer.set_title(f"{number}: {found.verdict}")
        truth.set_axis_off()
        answer.set_axis_off()
    return figure


def _curves(model: Model) -> Figure:
    figure = Figure(figsize=(11, 5), layout="constrained")
    detection, reliability = figure.subplots(1, 2)
    draw_detection(detection, model.card.metrics["detection_curves"])
    draw_reliability(reliability, model.card.metrics["by_reference"])
    return figure


def _blind_spots(model: Model, trials: Trials) -> Figure:
    width_in, height_in = shape_of(model.rig, 5)
    figure = Figure(figsize=(2 * width_in + 1.5, height_in + 0.8), layout="constrained")
    misses, sensing = figure.subplots(1, 2)
    _draw_misses(misses, model, replace(trials, count=min(trials.count, _MOST_PROBES)))
    draw_sensitivity(sensing, model.rig, measure_sensitivity(model.rig))
    return figure


def _draw_misses(axes: Axes, model: Model, trials: Trials) -> None:
    """Flaws a little too small to be found everywhere show where the model is weakest."""
    rig = model.rig
    a90_m = model.card.metrics["detection_curves"][f"{BASELINE}, alone"]["all"]["a90_m"]
    size_m = min(0.8 * a90_m, largest_size_m(rig))

    def draw(rig: Rig, rng: np.random.Generator) -> Damage:
        return draw_one(rig, size_m, rng, None if "crack" in flaw_kinds(rig) else "void")

    draw_map(axes, rig)
    places_m: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    for case in cases(rig, Stream.TEST, trials, draw, _PROBE_PART):
        damage = case.damage
        points_m = damage.cracks[0].points_m if damage.cracks else damage.areas[0].outline_m
        hit = is_hit(rig, case.assess(model, BASELINE).findings, damage)
        places_m[hit].append(tuple(points_m.mean(axis=0)))
    axes.plot(*np.reshape(places_m[True], (-1, 2)).T, ".", color="seagreen", markersize=4)
    axes.plot(*np.reshape(places_m[False], (-1, 2)).T, "x", color="crimson", markersize=6)
    found, missed = len(places_m[True]), len(places_m[False])
    axes.set_title(f"Flaws of {_millimetres(size_m)}: {found} found (·), {missed} missed (×)")
