"""Each model that has given a result, with its rig, so that the result outlives the bundle."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from pydantic import TypeAdapter
from sqlalchemy import Column, Connection, String, Table, Text, UniqueConstraint, bindparam, select

from app.monitoring.schema import RowId, insert_if_absent, metadata
from app.rigs import Rig

model_versions = Table(
    "model_versions",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("name", String, nullable=False),
    Column("version", String, nullable=False),
    Column("rig_json", Text, nullable=False),
    UniqueConstraint("name", "version"),
)

_FIND = select(model_versions.c.id).filter_by(name=bindparam("name"), version=bindparam("version"))


@dataclass(frozen=True)
class ModelVersion:
    name: str
    version: str
    rig: Rig

    @cached_property
    def rig_json(self) -> str:
        return self.rig.model_dump_json(exclude_unset=True)


def record_model_version(connection: Connection, model: ModelVersion) -> int:
    """The model's row, which is added on first use. Another rig makes another version."""
    key = {"name": model.name, "version": model.version}
    row_id: int | None = connection.scalar(_FIND, key)
    if row_id is None:
        insert_if_absent(connection, model_versions, rig_json=model.rig_json, **key)
        return record_model_version(connection, model)
    return row_id


@lru_cache(maxsize=64)
def restore_model_version(name: str, version: str, rig_json: str) -> ModelVersion:
    return ModelVersion(name, version, TypeAdapter[Rig](Rig).validate_json(rig_json))
