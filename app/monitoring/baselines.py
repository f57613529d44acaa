"""A structure's records from when it was known to be sound."""

import threading
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    LargeBinary,
    String,
    Table,
    Uuid,
    bindparam,
    select,
)

from app.arrays import FloatArray
from app.inference.measurement import Baseline, Measurement, Method
from app.monitoring.packing import unpack
from app.monitoring.schema import RowId, UtcTime, metadata
from app.monitoring.structures import structures

MOST_BASELINES = 64
"""A measurement is compared with at most this many, the newest."""
_CACHE_BYTES = 192 * 2**20  # More than that many wave-plate records in float64.

baselines = Table(
    "baselines",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("uuid", Uuid, nullable=False, unique=True),
    Column("structure_id", ForeignKey(structures.c.id), nullable=False),
    Column("method", String(8), nullable=False),
    Column("measured_at", UtcTime, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    Column("packed_values", LargeBinary, nullable=False),
    Index(None, "structure_id", "method", "measured_at", "id"),
)

_APPLYING = (
    select(baselines.c.uuid, baselines.c.measured_at)
    .filter_by(structure_id=bindparam("structure_id"), method=bindparam("method"))
    .where(baselines.c.measured_at <= bindparam("at"))
    .order_by(baselines.c.measured_at.desc(), baselines.c.id.desc())
    .limit(MOST_BASELINES)
)
_VALUES = select(baselines.c.packed_values).filter_by(uuid=bindparam("uuid"))


@dataclass(frozen=True)
class NewBaseline:
    uuid: UUID
    method: Method
    measured_at: datetime
    received_at: datetime
    packed_values: bytes


def add_baseline(connection: Connection, structure_id: int, baseline: NewBaseline) -> None:
    connection.execute(baselines.insert(), {"structure_id": structure_id, **vars(baseline)})


class BaselineFinder:
    """Asks the database which baselines apply, and keeps their values, which never change."""

    def __init__(self, cache_bytes: int = _CACHE_BYTES) -> None:
        self._free_bytes = cache_bytes
        self._cache: OrderedDict[UUID, FloatArray] = OrderedDict()
        self._lock = threading.Lock()

    def applying(
        self, connection: Connection, structure_id: int, measurement: Measurement, at: datetime
    ) -> list[Baseline]:
        """Those measured at or before `at`, newest first."""
        key = {"structure_id": structure_id, "method": measurement.method, "at": at}
        found = [
            Baseline(self._values(connection, row.uuid), str(row.uuid), row.measured_at)
            for row in connection.execute(_APPLYING, key).all()
        ]
        # A model can be rebuilt for another rig under the same name.
        return [each for each in found if each.values.shape == measurement.values.shape]

    def _values(self, connection: Connection, uuid: UUID) -> FloatArray:
        with self._lock:
            if uuid in self._cache:
                self._cache.move_to_end(uuid)
                return self._cache[uuid]
        values = unpack(connection.execute(_VALUES, {"uuid": uuid}).scalar_one())
        with self._lock:
            if self._cache.setdefault(uuid, values) is values:
                self._free_bytes -= values.nbytes
            while self._free_bytes < 0:
                self._free_bytes += self._cache.popitem(last=False)[1].nbytes
        return values
