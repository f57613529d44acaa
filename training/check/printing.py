"""A check's report as text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from training.check.report import Figure, Report, RigValue


def as_text(report: Report, repeats: int) -> str:
    misfit = [
        f"{report.misfit_as_stated:.2%} with the rig as it stands",
        f"{report.misfit_fitted:.2%} with the fitted values"
        + ", and the faults undone" * bool(report.faults),
    ]
    unmeasured = ["Give several measurements to have these measured."] * (repeats == 1)
    sections = {
        f"Misfit of {repeats} measurement{'s' * (repeats > 1)} to the simulation": misfit,
        "Fitted": _lines(report.fitted),
        "Noise and drift": _lines([*report.noise, *report.drift]) or unmeasured,
        "Faults": [fault.text for fault in report.faults],
        "Notes": list(report.notes),
        "Put in the rig file": list(_as_toml(report.rig_keys)),
    }
    parts = [f"{title}\n  " + "\n  ".join(lines) for title, lines in sections.items() if lines]
    return "\n\n".join([*parts, _conclusion(report)])


def _conclusion(report: Report) -> str:
    if not report.fits:
        return "The rig doesn't describe this specimen. Compare them with `fissura-train show`."
    if report.faults:
        return "Mend these faults, or describe the wiring as it is, and check again."
    return (
        "With these values, the rig describes this specimen."
        if report.rig_keys
        else "The rig describes this specimen."
    )


def _lines(figures: Sequence[Figure]) -> list[str]:
    return [
        f"{f.name}: {100 * f.value:.3g}%"
        if f.unit == "%"
        else f"{f.name}: {f.value:.4g} {f.unit}".rstrip()
        for f in figures
    ]


def _as_toml(keys: Mapping[str, RigValue]) -> Iterator[str]:
    parted = sorted((key.rpartition(".") for key in keys), key=lambda parts: parts[0])
    for table, members in groupby(parted, key=lambda parts: parts[0]):
        if table:
            yield f"[{table}]"
        yield from (f"{parts[2]} = {_value(keys[''.join(parts)])}" for parts in members)


def _value(value: RigValue) -> str:
    if isinstance(value, float):
        short = f"{value:.5g}"
        return short if "e" in short else repr(float(short))
    if isinstance(value, str | int):
        return json.dumps(value)
    return f"[{', '.join(map(_value, value))}]"
