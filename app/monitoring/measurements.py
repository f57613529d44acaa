"""Raw measurements, kept apart from results so that one can be assessed again or dropped."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Connection, ForeignKey, LargeBinary, String, Table

from app.inference.measurement import Quantity
from app.monitoring.schema import RowId, UtcTime, metadata
from app.monitoring.structures import structures

measurements = Table(
    "measurements",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("structure_id", ForeignKey(structures.c.id), nullable=False),
    Column("quantity", String(16), nullable=False),
    Column("measured_at", UtcTime, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    Column("packed_values", LargeBinary, nullable=False),
    Column("packed_baseline", LargeBinary),
)


@dataclass(frozen=True)
class NewMeasurement:
    quantity: Quantity
    measured_at: datetime
    received_at: datetime
    packed_values: bytes
    packed_baseline: bytes | None
    """The baseline that came in the same request."""


def add_measurement(connection: Connection, structure_id: int, measurement: NewMeasurement) -> int:
    row = {"structure_id": structure_id, **vars(measurement)}
    key = connection.execute(measurements.insert(), row).inserted_primary_key
    assert key is not None
    return int(key.id)
