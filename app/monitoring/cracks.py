"""One row for each confirmed crack, kept in step with the tracks."""

import math
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal, TypeAlias

from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    Integer,
    String,
    Table,
    Text,
    UniqueConstraint,
    bindparam,
    or_,
    select,
)

from app.monitoring import series
from app.monitoring.growth import Growth, fit_growth
from app.monitoring.schema import RowId, UtcTime, metadata
from app.monitoring.shapes import gap_m
from app.monitoring.structures import Structure, structures
from app.monitoring.tracking import FAR_REACH, Ending, Sighting, Step, Track

Status: TypeAlias = Literal["open", "repaired", "merged", "withdrawn"]

cracks = Table(
    "cracks",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("structure_id", ForeignKey(structures.c.id), nullable=False),
    Column("crack_id", Integer, nullable=False),
    Column("status", String(16), nullable=False),
    Column("first_seen", UtcTime, nullable=False),
    Column("confirmed_at", UtcTime, nullable=False),
    Column("ended_at", UtcTime),
    Column("merged_into", Integer),
    Column("repair_json", Text),
    Column("growth_json", Text),
    Column("track_json", Text, nullable=False),
    UniqueConstraint("structure_id", "crack_id"),
    Index(None, "structure_id", "first_seen", "id"),
)

_THIS = cracks.c.structure_id == bindparam("owner"), cracks.c.crack_id == bindparam("number")
_UPDATE = cracks.update().where(*_THIS)
_TRACK = select(cracks.c.track_json).where(*_THIS)


class CrackLedger:
    """Gathers the steps of one pass over a structure's events, and writes what they did.

    A pass that goes over events again, from a time and the tracks before it, gives each crack that
    it finds the id that it had.
    """

    def __init__(
        self,
        connection: Connection,
        structure: Structure,
        again_from: tuple[datetime, Sequence[Track]] | None = None,
    ) -> None:
        self._connection, self._structure, self._again_from = connection, structure, again_from
        self._event_ids: list[int] = []
        self._sightings: list[tuple[int, int, Sighting]] = []
        self._confirmed_at: dict[int, datetime] = {}
        self._endings: dict[int | None, Ending] = {}
        self._formerly_confirmed_at: list[datetime] = []

    def id_for(self, track: Track) -> int:
        resolution_m = track.view.resolution_m
        near = [
            (gap // resolution_m, confirmed_at, crack_id)
            for crack_id, (confirmed_at, former) in self._unclaimed.items()
            if former.view.outline == track.view.outline
            and (gap := gap_m(former.shape, track.shape, FAR_REACH * resolution_m)) < math.inf
        ]
        if not near:
            self._structure.state.last_crack_id += 1
            return self._structure.state.last_crack_id
        _, confirmed_at, crack_id = min(near)
        del self._unclaimed[crack_id]
        self._formerly_confirmed_at.append(confirmed_at)
        return crack_id

    def can_stop_at(self, at: datetime) -> bool:
        """Not while an event ahead would give out an id that this pass has given already."""
        return all(confirmed_at <= at for confirmed_at in self._formerly_confirmed_at)

    def enter(self, event_id: int, step: Step) -> None:
        self._event_ids.append(event_id)
        self._sightings += [(event_id, *sighting) for sighting in step.sightings]
        self._confirmed_at.update(dict.fromkeys(step.confirmed, step.at))
        self._endings.update({ending.track.id: ending for ending in step.endings})

    def close(self) -> None:
        """Call it once the structure's state has the newest tracks."""
        state = self._structure.state
        going_on = {track.id: track for track in state.cracks}
        touched = {crack_id for _, crack_id, _ in self._sightings}
        touched.update(filter(None, [*self._endings, *(going_on.keys() - state.growth.keys())]))
        if self._again_from:
            touched |= series.remove_sightings(self._connection, self._event_ids)
        series.add_sightings(self._connection, self._structure.id, self._sightings)
        growth = {n: self._write(n, going_on.get(n)) for n in sorted(touched)}
        state.growth = {n: each for n, each in (state.growth | growth).items() if n in going_on}

    @cached_property
    def _unclaimed(self) -> dict[int, tuple[datetime, Track]]:
        if self._again_from is None:
            return {}
        start, tracks = self._again_from
        query = select(cracks).filter_by(structure_id=self._structure.id)
        query = query.where(or_(cracks.c.confirmed_at >= start, cracks.c.status == "withdrawn"))
        return {
            row.crack_id: (row.confirmed_at, Track.model_validate_json(row.track_json))
            for row in self._connection.execute(query)
            if all(track.id != row.crack_id for track in tracks)
        }

    def _write(self, crack_id: int, track: Track | None) -> Growth | None:
        connection, structure_id = self._connection, self._structure.id
        key = {"owner": structure_id, "number": crack_id}
        life = series.life_of(connection, structure_id, crack_id)
        if life is None:
            connection.execute(_UPDATE, {**key, **_fate("withdrawn")})
            return None
        row: dict[str, object] = {"first_seen": life[0]}
        if ending := self._endings.get(crack_id):
            track = ending.track
            row |= _fate("repaired" if ending.repair else "merged", ending)
        elif track:
            row |= _fate("open")
        else:  # It ends later than this pass reached, as it did before.
            track = Track.model_validate_json(connection.execute(_TRACK, key).scalar_one())
        if crack_id in self._confirmed_at:
            row["confirmed_at"] = self._confirmed_at[crack_id]
        points = series.points_to_fit(connection, structure_id, crack_id, life)
        growth = fit_growth(points, track.view.resolution_m)
        row["growth_json"] = growth and growth.model_dump_json()
        row["track_json"] = track.model_dump_json()
        if not connection.execute(_UPDATE, key | row).rowcount:
            connection.execute(
                cracks.insert(), {"structure_id": structure_id, "crack_id": crack_id, **row}
            )
        return growth


def _fate(status: Status, ending: Ending | None = None) -> dict[str, object]:
    return {
        "status": status,
        "ended_at": ending and ending.at,
        "merged_into": ending and ending.merged_into,
        "repair_json": ending and ending.repair and ending.repair.model_dump_json(),
    }
