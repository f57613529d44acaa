"""A post: a body, and parameters that the query or the body may give."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from app.errors import InvalidInput, explain_fields
from app.inference.measurement import Quantity
from app.monitoring.fields import MAX_KEY_LENGTH, PastInstant, StructureName
from app.monitoring.structures import UNASSIGNED
from app.readers import Contents, read_contents
from app.readers.meaning import ARRAY_NAMES


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    structure: StructureName = Field(
        default=UNASSIGNED, description="What was measured. A new name creates it."
    )
    model: str | None = Field(
        default=None,
        description="By default the structure's, or else the only one that takes this shape.",
    )
    measured_at: PastInstant | None = Field(
        default=None, description="RFC 3339 with an offset. By default, the time of arrival."
    )
    store: bool = Field(default=True, description="False answers without recording anything.")
    quantity: Quantity | None = Field(default=None, description="What a .npy body holds.")

    @classmethod
    def agreed(cls, *sources: Mapping[str, object]) -> Self:
        """The parameters of all the sources, which must not contradict each other."""
        values: dict[str, object] = {}
        for source in filter(None, sources):
            try:
                given = cls.model_validate(source)
            except ValidationError as error:
                raise InvalidInput(explain_fields(error.errors(), cls.model_fields)) from error
            for key in given.model_fields_set:
                value = getattr(given, key)
                if values.setdefault(key, value) != value:
                    raise InvalidInput(
                        f"{key}: expected one value, got {values[key]!s:.200} and {value!s:.200}."
                    )
        return cls.model_validate(values)


@dataclass(frozen=True)
class Post:
    body: bytes
    content_type: str
    given: tuple[Mapping[str, str], ...]
    """Parameters from outside the body."""
    received_at: datetime
    idempotency_key: str | None = None

    def __post_init__(self) -> None:
        key = self.idempotency_key
        if key is not None and not (1 <= len(key) <= MAX_KEY_LENGTH and key.isprintable()):
            raise InvalidInput(
                f"Idempotency-Key: expected 1 to {MAX_KEY_LENGTH} printable characters, "
                f"got {key!r:.40}."
            )

    def read(self) -> tuple[Contents, Parameters]:
        contents = read_contents(self.body, self.content_type)
        in_body = {key: value for key, value in contents.fields.items() if key not in ARRAY_NAMES}
        return contents, Parameters.agreed(*self.given, in_body)
