"""The time that a piece of work may take."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from training.files import write_text


@dataclass(frozen=True)
class Clock:
    """By default it never runs out."""

    allowed_s: float = math.inf
    start: float = field(default_factory=lambda: monotonic())
    path: Path | None = None
    """Where the time spent on saved work is kept, for a run that goes on after an interruption."""

    @property
    def spent_s(self) -> float:
        return monotonic() - self.start

    @property
    def left_s(self) -> float:
        return self.allowed_s - self.spent_s

    @property
    def is_running(self) -> bool:
        return math.isfinite(self.allowed_s)

    def kept_in(self, path: Path) -> "Clock":
        """This clock, less the time that earlier runs saved in `path`."""
        earlier_s = float(path.read_text(encoding="utf-8")) if path.exists() else 0.0
        return replace(self, start=self.start - earlier_s, path=path)

    def save(self) -> None:
        """Called when the work so far is safe on disk."""
        if self.path:
            write_text(self.path, f"{self.spent_s:.1f}")

    def sooner(self, by_s: float) -> "Clock":
        return replace(self, allowed_s=self.allowed_s - by_s)

    def with_at_least(self, left_s: float) -> "Clock":
        return replace(self, allowed_s=max(self.allowed_s, self.spent_s + left_s))

    def part(self, share: float) -> "Clock":
        """A new clock, with this share of the time that is left."""
        return Clock(share * self.left_s)
