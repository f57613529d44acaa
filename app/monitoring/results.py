"""What a model made of a measurement. The first reply and every later one come from `Result`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self
from uuid import UUID

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    LargeBinary,
    String,
    Table,
    Text,
    Uuid,
    bindparam,
    select,
)

from app.errors import NotFound
from app.inference.assessment import Assessment, Findings
from app.inference.measurement import Method
from app.monitoring.measurements import measurements
from app.monitoring.model_versions import (
    ModelVersion,
    model_versions,
    record_model_version,
    restore_model_version,
)
from app.monitoring.packing import pack, unpack
from app.monitoring.paging import Page, PageRequest, read_page
from app.monitoring.schema import RowId, UtcTime, metadata
from app.monitoring.structures import structures

_MAP_STEPS = 10_000  # Probabilities have four decimals.
_LAYER_NAMES = ("probability", "conductive_probability")

results = Table(
    "results",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("uuid", Uuid, nullable=False, unique=True),
    Column("structure_id", ForeignKey(structures.c.id), nullable=False),
    Column("measurement_id", ForeignKey(measurements.c.id), nullable=False),
    Column("model_version_id", ForeignKey(model_versions.c.id), nullable=False),
    Column("measured_at", UtcTime, nullable=False),
    Column("method", String(8), nullable=False),
    Column("verdict", String(16), nullable=False),
    Column("summary_json", Text, nullable=False),
    # Last, so that SQLite need not read past it for a page of history.
    Column("packed_maps", LargeBinary),
    Index(None, "structure_id", "measured_at", "id"),
)

_GET = (
    select(
        *results.c["summary_json", "packed_maps"], *model_versions.c["name", "version", "rig_json"]
    )
    .join_from(results, model_versions)
    .where(results.c.uuid == bindparam("uuid"))
)


class ModelName(BaseModel):
    name: str
    version: str


class Receipt(BaseModel):
    """What was posted, and which model took it."""

    id: UUID | None = Field(description="Null with store=false.")
    structure: str
    method: Method
    measured_at: datetime
    received_at: datetime
    model: ModelName


class Summary(Findings, Receipt):
    """A result without its map."""


@dataclass(frozen=True)
class Result:
    summary_json: str
    model: ModelVersion
    map_steps: NDArray[np.uint16] | None
    """Probabilities in ten-thousandths, as [layer, row, column]."""

    @classmethod
    def of(cls, receipt: Receipt, model: ModelVersion, assessment: Assessment) -> Self:
        summary = Summary.model_construct(**dict(receipt), **dict(assessment.findings))
        text = summary.model_dump_json(exclude={"regions"} if summary.regions is None else None)
        maps = assessment.maps
        steps = None if maps is None else np.rint(maps * _MAP_STEPS).astype(np.uint16, order="C")
        return cls(text, model, steps)

    def summary(self) -> Summary:
        return Summary.model_validate_json(self.summary_json)

    def maps(self) -> NDArray[np.float64] | None:
        return None if self.map_steps is None else self.map_steps / np.float64(_MAP_STEPS)

    def to_json(self) -> bytes:
        """The summary, with its map as one more member."""
        grid, maps, document = self.model.rig.grid, self.maps(), None
        if maps is not None:
            document = {"x_m": grid.x_m.round(9), "y_m": grid.y_m.round(9)}
            document.update(zip(_LAYER_NAMES, maps, strict=False))
        map_json = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
        return b'%b,"map":%b}' % (self.summary_json[:-1].encode(), map_json)


def add_result(
    connection: Connection, structure_id: int, measurement_id: int, result: Result
) -> None:
    summary = result.summary()
    row = {
        "uuid": summary.id,
        "structure_id": structure_id,
        "measurement_id": measurement_id,
        "model_version_id": record_model_version(connection, result.model),
        "measured_at": summary.measured_at,
        "method": summary.method,
        "verdict": summary.verdict,
        "summary_json": result.summary_json,
        "packed_maps": None if result.map_steps is None else pack(result.map_steps),
    }
    connection.execute(results.insert(), row)


def get_result(connection: Connection, result_id: str) -> Result:
    try:
        row = connection.execute(_GET, {"uuid": UUID(result_id)}).first()
    except ValueError:
        row = None
    if row is None:
        raise NotFound(f"Expected the id of a stored result, got {result_id!r:.60}.")
    model = restore_model_version(row.name, row.version, row.rig_json)
    return Result(row.summary_json, model, row.packed_maps and unpack(row.packed_maps))


def read_history(connection: Connection, structure_id: int, request: PageRequest) -> Page[str]:
    """Summaries as JSON, newest first."""
    query = select(results.c.summary_json).filter_by(structure_id=structure_id)
    return read_page(connection, query, results.c.measured_at, results.c.id, request)
