"""The bundled rigs, with the maps that the papers' networks give."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from app.rigs import Grid, Rig, load_rig
from app.rigs.files import RIG_FILE
from app.shipped import shipped_folder
from training.files import write_text


@dataclass(frozen=True)
class PaperRig:
    name: str
    """A bundled rig's."""
    cells: tuple[int, int] | None = None
    """A map of [columns, rows] in place of that rig's. Scores stay on that rig's grid."""

    @property
    def bundled_path(self) -> Path:
        return shipped_folder("models") / self.name / RIG_FILE

    @cached_property
    def bundled(self) -> Rig:
        return load_rig(self.bundled_path)

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.bundled.specimen.region, *self.cells) if self.cells else self.bundled.grid

    def write(self, folder: Path) -> Path:
        """Writes the rig's file in the folder."""
        text = self.bundled_path.read_text(encoding="utf-8")
        if self.cells:
            scored = self.bundled.scored_grid
            table = f"cells = {list(self.cells)}\nscored_cells = {[scored.columns, scored.rows]}\n"
            text = re.sub(r"(?m)^\[map\]\n(?:[^\[\n].*\n)*", f"[map]\n{table}", text)
        folder.mkdir(parents=True, exist_ok=True)
        write_text(folder / RIG_FILE, text)
        return folder / RIG_FILE
