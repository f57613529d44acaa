"""The kinds of value that a rig file's tables are made of."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


class Table(BaseModel):
    """A table of a rig file. A key that it doesn't know is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _as_pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _ascending(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"expected [lowest, highest], got {list(span)}")
    return span


Number = Annotated[float, Field(strict=True)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, lt=1)]
Count = Annotated[int, Field(strict=True, ge=1)]
Flag = Annotated[bool, Field(strict=True)]
Point = tuple[Number, Number]

# [lowest, highest], or one number where the value doesn't vary.
Span = Annotated[tuple[T, T], BeforeValidator(_as_pair), AfterValidator(_ascending)]
