"""The study of Wuttke, Lyu, Sattari and Rizvi, from simulation to tables and figures."""

from pathlib import Path

import numpy as np

from training.papers import wave_figures, wave_tables
from training.papers.classical import delay_and_sum
from training.papers.comparison import COLUMNS, Method, by_network, compare, save
from training.papers.figures import losses_figure, maps_figure, save_figure
from training.papers.fitting import network_folder, probabilities, read_history
from training.papers.plans import WavePlan, claim
from training.papers.tables import table, write_tables
from training.papers.wave_data import Records, crack_sizes, lay_out, load_split
from training.papers.wave_sweep import RECOMMENDED, plate_rig, points, train_all, trained
from training.papers.wave_tables import Result

_CHUNK = 8
_SHOWN = 7


def reproduce_wave(plan: WavePlan, study: Path) -> None:
    claim(study, plan)
    train_all(plan, study)
    rig, losses = plate_rig(), points(plan)
    test, splits = load_split(rig, plan, "test", study), lay_out(rig, plan)
    results = {loss: _result(study, name, test) for name, loss in losses.items()}
    best = results[RECOMMENDED]

    def methods() -> dict[str, Method]:
        name = next(iter(losses))
        return {name: by_network(trained(study, name)), "delay-and-sum": delay_and_sum(rig)}

    shared = compare(rig, methods, plan.cases, study / "maps" / "wave-plate")
    tables = [
        wave_tables.data_table(splits),
        *wave_tables.sweep_tables(results),
        wave_tables.thresholds_table(best),
        wave_tables.sizes_table(best),
        wave_tables.types_table(best),
        table("The shared test set", COLUMNS, map(shared.row, shared.test.maps)),
    ]
    write_tables(study, plan, tables)
    training_sizes = crack_sizes(rig, [sample for plate in splits["training"] for sample in plate])
    shown = {"truth": shared.test.truth, **shared.test.maps}
    histories = {name: [results[loss].history] for name, loss in losses.items()}
    figures = {
        "fields": wave_figures.fields_figure(rig),
        "maps": maps_figure(rig, {name: maps[:_SHOWN] for name, maps in shown.items()}),
        "losses": losses_figure(histories, "1 − DSC" if plan.best_by == "dsc" else "loss"),
        "thresholds": wave_figures.thresholds_figure(best),
        "sizes": wave_figures.sizes_figure(best, training_sizes),
    }
    for name, figure in figures.items():
        save_figure(figure, study, name)


def _result(study: Path, name: str, test: Records) -> Result:
    path = study / "maps" / f"{name}.npz"
    if not path.exists():
        network = trained(study, name)
        chunks = (test.records[start : start + _CHUNK] for start in range(0, len(test), _CHUNK))
        save(
            path, {"maps": np.concatenate([probabilities(network, {"record": c}) for c in chunks])}
        )
    with np.load(path) as file:
        return Result(file["maps"], test, read_history(network_folder(study, name)))
