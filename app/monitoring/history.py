"""A structure's results: in pages, and summed up by the hour or the day."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Integer, case, func, literal_column, select

from app.inference.assessment import Verdict
from app.inference.measurement import Method
from app.monitoring.paging import Page, PageRequest, Period, encode_cursor, read_page
from app.monitoring.results import FIRST_HOUR, HOUR, results
from app.monitoring.schema import AnyRow, Query

_HOURS = {"hour": 1, "day": 24}
_VERDICTS = get_args(Verdict)


class Selection(Period):
    verdict: Verdict | None = None
    method: Method | None = None
    replaced: bool = Field(
        default=False, description="True adds the results that replays replaced."
    )

    def narrow(self, query: Query, structure_id: int) -> Query:
        """By all but the times."""
        query = query.where(results.c.structure_id == structure_id)
        if self.verdict:
            query = query.where(results.c.verdict == self.verdict)
        if self.method:
            query = query.where(results.c.method == self.method)
        return query if self.replaced else query.where(~results.c.is_replaced)


class HistoryQuery(Selection, PageRequest):
    pass


class SummaryQuery(HistoryQuery):
    by: Literal["hour", "day"] = Field(default="day", description="In UTC.")


class PeriodSummary(BaseModel):
    start: datetime
    results: int
    verdicts: dict[Verdict, int]
    longest_crack_m: float | None
    highest_crack_probability: float | None


def read_history(connection: Connection, structure_id: int, query: HistoryQuery) -> Page[str]:
    """Summaries as JSON, newest first."""
    rows = query.narrow(select(results.c.summary_json), structure_id)
    return read_page(connection, rows, results.c.measured_at, query).map(lambda row: row[0])


def summarise_history(
    connection: Connection, structure_id: int, query: SummaryQuery
) -> Page[PeriodSummary]:
    """Newest first. Periods without a result are left out."""
    hours, time = _HOURS[query.by], results.c.measured_at
    period = results.c.hour // literal_column(str(hours), Integer)
    chosen = query.narrow(select(period), structure_id)
    chosen = chosen.where(time >= query.since) if query.since else chosen
    totals = (
        *(func.sum(case((results.c.verdict == verdict, 1), else_=0)) for verdict in _VERDICTS),
        func.max(results.c.longest_crack_m),
        func.max(results.c.crack_probability),
    )

    def before(end: datetime | None) -> Query:
        return chosen.where(time < end) if end else chosen

    end, items = (query.end() or [None])[0], list[PeriodSummary]()
    # Each round reads only as many periods as the page still lacks, back from the newest left.
    while (newest := connection.scalar(before(end).order_by(time.desc()).limit(1))) is not None:
        if end and len(items) == query.limit:
            return Page(items, encode_cursor(end))
        start = FIRST_HOUR + max(newest + 1 - query.limit + len(items), 0) * hours * HOUR
        span = before(end).where(time >= start).add_columns(*totals)
        rows = connection.execute(span.group_by(period).order_by(period.desc()))
        items += [_summed_up(row, hours) for row in rows]
        end = start
    return Page(items, None)


def _summed_up(row: AnyRow, hours: int) -> PeriodSummary:
    period, *counts, longest_m, highest = row
    return PeriodSummary(
        start=FIRST_HOUR + period * hours * HOUR,
        results=sum(counts),
        verdicts=dict(zip(_VERDICTS, counts, strict=True)),
        longest_crack_m=longest_m,
        highest_crack_probability=highest,
    )
