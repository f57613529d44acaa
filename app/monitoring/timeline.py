"""A structure's events in the order of their times, each with the tracks that it left.

The cracks are what `tracking` makes of that order, so the order of arrival doesn't matter. An event
that comes late starts from its predecessor's tracks, and stops where it no longer changes them.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from pydantic import Field, TypeAdapter
from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    SmallInteger,
    Table,
    Text,
    bindparam,
    select,
    tuple_,
)

from app.inference.measurement import Method
from app.monitoring.cracks import CrackLedger
from app.monitoring.events import Event, Observation
from app.monitoring.schema import AnyRow, RowId, UtcTime, insert_row, metadata
from app.monitoring.structures import Structure, structures
from app.monitoring.tracking import Track, advance

# The order at one instant. A baseline holds whatever a measurement of its own time showed.
_RANKS = {"ert": 0, "wave": 1, "baseline": 2, "repair": 3}
_FIRST_BATCH, _LARGEST_BATCH = 8, 2048

events = Table(
    "events",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("structure_id", ForeignKey(structures.c.id), nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("rank", SmallInteger, nullable=False),
    Column("event_json", Text, nullable=False),
    Column("tracks_json", Text, nullable=False),
    Index(None, "structure_id", "at", "rank", "id"),
)

_EVENT = TypeAdapter[Event](Annotated[Event, Field(discriminator="kind")])
_TRACKS = TypeAdapter(list[Track])
_ORDER = events.c.at, events.c.rank, events.c.id
_PLACE = tuple_(*(bindparam(column.name, type_=column.type) for column in _ORDER))
_OWN = select(events).filter_by(structure_id=bindparam("structure_id"))
_FROM = _OWN.where(tuple_(*_ORDER) >= _PLACE).order_by(*_ORDER).limit(bindparam("count"))
_BEFORE = _OWN.where(tuple_(*_ORDER) < _PLACE).order_by(*(c.desc() for c in _ORDER)).limit(1)
_AT = _OWN.filter_by(at=bindparam("at"), rank=bindparam("rank"))
_UPDATE = events.update().where(events.c.id == bindparam("event_id"))
_AFTER_ALL = 2**62

Place = dict[str, object]


def add_event(
    connection: Connection, structure: Structure, event: Event, at: datetime
) -> list[Track]:
    """Updates the locked structure's cracks. Returns the tracks as the event left them."""
    state = structure.state
    place = _place(structure, at, event.method if isinstance(event, Observation) else event.kind)
    row = {**place, "event_json": _EVENT.dump_json(event).decode()}
    if state.newest_event_at is None or at > state.newest_event_at:
        ledger = CrackLedger(connection, structure)
        step = advance(state.tracks, event, at, ledger.id_for)
        ledger.enter(
            insert_row(connection, events, {**row, "tracks_json": _json(step.tracks)}), step
        )
        state.newest_event_at, state.tracks = at, step.tracks
        ledger.close()
        return step.tracks
    before = _tracks_before(connection, {**place, "id": _AFTER_ALL})
    place["id"] = insert_row(connection, events, {**row, "tracks_json": _json(before)})
    return _follow_again(connection, structure, place, at, before)


def observation_at(
    connection: Connection, structure: Structure, method: Method, at: datetime
) -> Observation:
    row = connection.execute(_AT, _place(structure, at, method)).one()
    return Observation.model_validate_json(row.event_json)


def replace_observation(
    connection: Connection, structure: Structure, observation: Observation, at: datetime
) -> list[Track]:
    """As `add_event`, in the place of that method's observation at that time."""
    place = _place(structure, at, observation.method)
    place["id"] = connection.execute(_AT, place).one().id
    connection.execute(
        _UPDATE, {"event_id": place["id"], "event_json": observation.model_dump_json()}
    )
    return _follow_again(connection, structure, place, at, _tracks_before(connection, place))


def tracks_at(connection: Connection, structure: Structure, at: datetime) -> list[Track]:
    """What was known of the structure by then."""
    newest_at = structure.state.newest_event_at
    if newest_at is None or at > newest_at:
        return structure.state.tracks
    return _tracks_before(connection, {**_place(structure, at, "baseline"), "id": 0})


def _follow_again(
    connection: Connection, structure: Structure, start: Place, at: datetime, tracks: list[Track]
) -> list[Track]:
    ledger = CrackLedger(connection, structure, again_from=(at, tracks))
    first, changed = None, []
    for row in _events_from(connection, start):
        step = advance(tracks, _EVENT.validate_json(row.event_json), row.at, ledger.id_for)
        ledger.enter(row.id, step)
        tracks, tracks_json = step.tracks, _json(step.tracks)
        first = tracks if first is None else first
        if tracks_json != row.tracks_json:
            changed.append({"event_id": row.id, "tracks_json": tracks_json})
        elif ledger.can_stop_at(row.at):
            break
    else:
        structure.state.tracks = tracks
    if changed:
        connection.execute(_UPDATE, changed)
    ledger.close()
    assert first is not None
    return first


def _events_from(connection: Connection, start: Place) -> Iterator[AnyRow]:
    count = _FIRST_BATCH
    while rows := connection.execute(_FROM, {**start, "count": count}).all():
        yield from rows
        start = {**start, "at": rows[-1].at, "rank": rows[-1].rank, "id": rows[-1].id + 1}
        count = min(4 * count, _LARGEST_BATCH)


def _tracks_before(connection: Connection, place: Place) -> list[Track]:
    row = connection.execute(_BEFORE, place).first()
    return _TRACKS.validate_json(row.tracks_json) if row else []


def _place(structure: Structure, at: datetime, kind: str) -> Place:
    return {"structure_id": structure.id, "at": at, "rank": _RANKS[kind]}


def _json(tracks: list[Track]) -> str:
    return _TRACKS.dump_json(tracks, exclude_defaults=True).decode()
