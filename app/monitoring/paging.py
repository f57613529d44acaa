"""Pages that run back in time. A cursor names a row, so later posts don't shift the next page."""

import base64
import struct
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, Select, tuple_

from app.errors import InvalidInput
from app.monitoring.fields import Instant

T = TypeVar("T")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CURSOR = struct.Struct(">qq")


class PageRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: str | None = Field(default=None, description="The previous page's `next`.")
    since: Instant | None = Field(default=None, description="At or after this time.")
    until: Instant | None = Field(default=None, description="Before this time.")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None


def read_page(
    connection: Connection,
    query: Select[T],
    time: ColumnElement[Any],
    row_id: ColumnElement[Any],
    request: PageRequest,
) -> Page[T]:
    """A page of the query's one column, newest first. Of equal times, the later row is first."""
    if request.since and request.until and request.since > request.until:
        raise InvalidInput(
            f"Expected since to be no later than until, got {request.since.isoformat()} "
            f"and {request.until.isoformat()}."
        )
    if request.since:
        query = query.where(time >= request.since)
    # One upper bound, since an index is entered by one and would be scanned to the other.
    ends = [(request.until, 0)] if request.until else []
    ends += [_decode(request.cursor)] if request.cursor else []
    if ends:
        query = query.where(tuple_(time, row_id) < min(ends))
    ordered = query.add_columns(time, row_id).order_by(time.desc(), row_id.desc())
    rows = connection.execute(ordered.limit(request.limit + 1)).all()
    page = rows[: request.limit]
    cursor = _encode(*page[-1][1:]) if len(rows) > len(page) else None
    return Page([row[0] for row in page], cursor)


def _encode(time: datetime, row_id: int) -> str:
    packed = _CURSOR.pack((time - _EPOCH) // _MICROSECOND, row_id)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def _decode(cursor: str) -> tuple[datetime, int]:
    try:
        microseconds, row_id = _CURSOR.unpack(base64.urlsafe_b64decode(cursor + "=="))
        return _EPOCH + microseconds * _MICROSECOND, row_id
    except (ValueError, OverflowError, struct.error) as error:
        raise InvalidInput(
            f"cursor: expected the `next` of an earlier page, got {cursor!r:.60}."
        ) from error
