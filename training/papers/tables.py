"""Writes a study's tables as Markdown."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from training.files import write_text
from training.papers.plans import Plan

TABLES_FILE = "tables.md"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def write_tables(study: Path, plan: Plan, tables: Iterable[str]) -> None:
    """They open with each setting that isn't the default, which is the paper's."""
    usual = dict(type(plan)())
    changed = [
        (key, _setting(usual[key]), _setting(value)) for key, value in plan if value != usual[key]
    ]
    settings = table("Changed settings", ("Setting", "Default", "This run"), changed)
    write_text(study / TABLES_FILE, "\n".join([settings, *tables]))


def _setting(value: object) -> str:
    return " ".join(map(str, value.values())) if isinstance(value, dict) else str(value)


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
