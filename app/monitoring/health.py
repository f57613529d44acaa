"""How a logger has been doing: its newest measurements, in whatever order they came."""

from datetime import datetime, timedelta
from itertools import pairwise
from uuid import UUID

from pydantic import BaseModel

from app.inference.assessment import Verdict

_KEPT_REPORTS = 12
_RECENT_TIMES = 17
# Most gaps are within this one: an outage doesn't stretch it, nor do bursts shorten it.
_USUAL_GAP_QUANTILE = 0.8


class Report(BaseModel):
    measured_at: datetime
    received_at: datetime
    result_id: UUID | None
    verdict: Verdict
    """The model's own, whatever cracks are known."""
    issue: str = ""
    dead_sensors: list[int] = []
    is_copy: bool = False
    """An earlier measurement has the very same data."""
    is_drastic: bool = False
    """It differs from its baseline by far more than noise."""


class Health(BaseModel):
    """Both lists are newest first."""

    reports: list[Report] = []
    times: list[datetime] = []

    def add(self, report: Report) -> None:
        """Takes the place of any report of the same time."""
        others = [each for each in self.reports if each.measured_at != report.measured_at]
        self.reports = sorted([*others, report], key=lambda each: each.measured_at, reverse=True)
        self.times = sorted({*self.times, report.measured_at}, reverse=True)
        del self.reports[_KEPT_REPORTS:], self.times[_RECENT_TIMES:]

    def mark_copy(self, measured_at: datetime) -> None:
        for report in self.reports:
            if report.measured_at == measured_at:
                report.is_copy, report.verdict = True, "cannot_assess"

    def usual_interval(self) -> timedelta | None:
        """Known from the third measurement on."""
        gaps = sorted(later - earlier for later, earlier in pairwise(self.times))
        return gaps[int(_USUAL_GAP_QUANTILE * (len(gaps) - 1))] if len(gaps) > 1 else None
