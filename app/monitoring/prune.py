"""Drops old raw measurements. Results, cracks, alarms and stored baselines stay."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from app.monitoring.database import Database
from app.monitoring.measurements import measurements
from app.monitoring.paging import Period, read_in_batches
from app.monitoring.structures import Structure

# Few enough that posts hardly wait, even if each is a wave record.
_ROWS_A_TRANSACTION = 50


@dataclass(frozen=True)
class Prunable:
    structure: Structure
    before: datetime
    count: int
    size_bytes: int
    first: datetime
    last: datetime
    last_id: int
    """Whatever is stored after the showing has a later id, and stays."""


def find_prunable(database: Database, structure: Structure, before: datetime) -> Prunable | None:
    column = measurements.c
    size = func.length(column.packed_values) + func.coalesce(func.length(column.packed_baseline), 0)
    times = func.min(column.measured_at), func.max(column.measured_at)
    query = select(func.count(), func.sum(size), *times, func.max(column.id)).where(
        column.structure_id == structure.id,
        column.measured_at < before,
        func.length(column.packed_values) > 0,
    )
    with database.reading() as connection:
        row = connection.execute(query).one()
    return Prunable(structure, before, *row) if row[0] else None


def prune(database: Database, shown: Prunable) -> None:
    query = select(measurements.c.id).where(
        measurements.c.structure_id == shown.structure.id,
        measurements.c.id <= shown.last_id,
        func.length(measurements.c.packed_values) > 0,
    )
    period = Period(until=shown.before)
    emptying = measurements.update().values(packed_values=None, packed_baseline=None)
    time = measurements.c.measured_at
    for rows in read_in_batches(database.reading, query, time, period, _ROWS_A_TRANSACTION):
        with database.writing() as connection:
            connection.execute(emptying.where(measurements.c.id.in_([row.id for row in rows])))
