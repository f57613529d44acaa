"""What a model makes of one measurement."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from app.arrays import FloatArray
from app.rigs.damage import AreaKind

Verdict: TypeAlias = Literal["cracked", "intact", "cannot_assess"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Crack(_Frozen):
    points_m: list[tuple[float, float]] = Field(description="The centre line, as (x, y).")
    length_m: float
    probability: float


class Region(_Frozen):
    kind: AreaKind
    outline_m: list[tuple[float, float]]
    area_m2: float
    probability: float


class Quality(_Frozen):
    issues: list[str] = []
    dead_sensors: list[int] = Field(
        default=[], description="Electrodes by their number, receivers by their index."
    )

    def with_issue(self, first: str) -> "Quality":
        return self.model_copy(update={"issues": [first, *self.issues]})


class BaselineUsed(_Frozen):
    """The result knows of no damage older than this. Both are null for one in the request."""

    id: str | None
    measured_at: datetime | None


class Findings(_Frozen):
    """All of an assessment but its map."""

    verdict: Verdict
    crack_probability: float | None = None
    detectable_length_m: float | None = None
    cracks: list[Crack] = []
    regions: list[Region] | None = Field(
        default=None, description="Null unless the rig looks for areas."
    )
    baseline: BaselineUsed | None = None
    quality: Quality = Quality()


@dataclass(frozen=True)
class Assessment:
    findings: Findings
    maps: FloatArray | None = None
    """Probabilities, float32 [layer, row, column] on the rig's grid. None if it can't assess."""
    change_over_limit: float = 0.0
    """How far the measurement is from its reference, over the most that intact specimens are."""
