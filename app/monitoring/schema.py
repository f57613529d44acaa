"""What all tables share. Everything here works on SQLite and on PostgreSQL."""

import secrets
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    Connection,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    Row,
    Select,
    Table,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.types import TypeDecorator

from app.errors import NotFound

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only for the type INTEGER, which has 64 bits there.
RowId = BigInteger().with_variant(Integer(), "sqlite")
AnyRow: TypeAlias = Row[*tuple[Any, ...]]
Query: TypeAlias = Select[*tuple[Any, ...]]


class UtcTime(TypeDecorator[datetime]):
    """An instant. SQLite keeps no offset, so all are stored in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is not None and value.tzinfo is None:
            raise ValueError(f"{value} has no time zone")
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def new_uuid() -> UUID:
    """Version 7 of RFC 9562. It starts with the time, so an index grows only at its end."""
    milliseconds = time.time_ns() // 1_000_000
    high = milliseconds << 16 | 7 << 12 | secrets.randbits(12)
    return UUID(int=high << 64 | 2 << 62 | secrets.randbits(62))


def insert_if_absent(connection: Connection, table: Table, **values: object) -> None:
    """Leaves alone a row with the same unique key, even one that another process is writing."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    connection.execute(insert(table).on_conflict_do_nothing(), values)


def insert_row(connection: Connection, table: Table, row: Mapping[str, object]) -> int:
    """Returns the new row's id."""
    key = connection.execute(table.insert(), row).inserted_primary_key
    assert key is not None
    return int(key.id)


def parse_id(text: str, what: str) -> UUID:
    try:
        return UUID(text)
    except ValueError as error:
        raise unknown_id(text, what) from error


def unknown_id(text: object, what: str) -> NotFound:
    return NotFound(f"Expected the id of {what}, got {str(text)!r:.60}.")
