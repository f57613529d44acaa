"""Structures, and the model that each uses for each method."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Column, Connection, ForeignKey, String, Table, bindparam, select

from app.errors import Conflict, NotFound
from app.inference.measurement import Method
from app.monitoring.schema import RowId, UtcTime, insert_if_absent, metadata

UNASSIGNED = "unassigned"
"""Always exists, and takes posts that name no structure. It has no model and no baselines."""
MAX_NAME_LENGTH = 200

structures = Table(
    "structures",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("name", String(MAX_NAME_LENGTH), nullable=False, unique=True),
    Column("created_at", UtcTime, nullable=False),
)
structure_models = Table(
    "structure_models",
    metadata,
    Column("structure_id", ForeignKey(structures.c.id), primary_key=True),
    Column("method", String(8), primary_key=True),
    Column("model_name", String, nullable=False),
)

_FIND = (
    select(structures.c.id, structure_models.c.method, structure_models.c.model_name)
    .outerjoin_from(structures, structure_models)
    .where(structures.c.name == bindparam("name"))
)


@dataclass(frozen=True)
class Structure:
    id: int
    name: str
    model_names: dict[Method, str]

    def require_model(self, method: Method, model_name: str) -> None:
        """Raises Conflict if the structure uses another model."""
        own = self.model_names.get(method, model_name)
        if own != model_name:
            raise Conflict(
                f"Expected the model {own}, which the structure {self.name!r} has used since "
                f"its first {method} post, got {model_name}."
            )


def find_structure(connection: Connection, name: str) -> Structure | None:
    rows = connection.execute(_FIND, {"name": name}).all()
    if not rows:
        return None
    return Structure(rows[0].id, name, {row.method: row.model_name for row in rows if row.method})


def get_structure(connection: Connection, name: str) -> Structure:
    structure = find_structure(connection, name)
    if structure is None:
        raise NotFound(f"Expected a structure that has been posted to, got {name!r}.")
    return structure


def claim_structure(
    connection: Connection, name: str, method: Method, model_name: str
) -> Structure:
    """Creates the structure and sets its model, as far as no other post has. May raise Conflict."""
    structure = find_structure(connection, name)
    if structure is None:
        insert_if_absent(connection, structures, name=name, created_at=datetime.now(UTC))
        structure = get_structure(connection, name)
    if name != UNASSIGNED and method not in structure.model_names:
        row = {"structure_id": structure.id, "method": method, "model_name": model_name}
        insert_if_absent(connection, structure_models, **row)
        structure = get_structure(connection, name)
    structure.require_model(method, model_name)
    return structure
