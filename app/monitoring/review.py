"""The last step of every change to a structure: its alarms, its overview and its timer."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection

from app.monitoring.alarm_states import Case
from app.monitoring.alarms import reconcile
from app.monitoring.causes import causes_of, deadlines
from app.monitoring.database import Database
from app.monitoring.fields import Signed
from app.monitoring.overview import overview_of
from app.monitoring.structures import Structure, find_structure, names_due, save_structure


def review(connection: Connection, structure: Structure, signed: Signed | None = None) -> str:
    """Saves the locked structure, and returns its overview. A second review changes nothing."""
    now = datetime.now(UTC)
    causes = causes_of(structure, now)
    cases = reconcile(connection, structure, causes, now, signed)
    overview_json = overview_of(structure, causes, cases).model_dump_json()
    review_at = min((at for at in _timers(structure, cases) if at > now), default=None)
    save_structure(connection, structure, overview_json, review_at)
    return overview_json


def review_due(database: Database) -> None:
    """Reviews the structures whose time has come. Any number of processes may at once."""
    with database.reading() as connection:
        names = names_due(connection, datetime.now(UTC))
    for name in names:
        with database.writing() as connection:
            if structure := find_structure(connection, name, lock=True):
                review(connection, structure)


def _timers(structure: Structure, cases: Sequence[Case]) -> Iterator[datetime]:
    yield from (case.alarm.shelved_until for case in cases if case.alarm.shelved_until)
    cleared = [case.alarm for case in cases if case.alarm.kind == "silent" and not case.is_open]
    for due in deadlines(structure):
        yield due.at
        yield from (alarm.log[-1].at + due.allowance for alarm in cleared)
