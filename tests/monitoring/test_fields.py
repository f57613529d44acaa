from datetime import UTC, datetime

import pytest
from pydantic import TypeAdapter, ValidationError

from app.monitoring.fields import Instant, StructureName

instant = TypeAdapter(Instant).validate_python
structure_name = TypeAdapter(StructureName).validate_python


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-02T10:00:00Z",
        "2027-01-02t10:00:00.000000001z",
        "2027-01-02 04:30:00-05:30",
        "2027-01-02T12:00:00+02:00",
        "2027-01-02T12:00:00+0200",
        "2027-01-02T12:00:00 02:00",
    ],
)
def test_spellings_of_one_instant(text):
    assert instant(text) == datetime(2027, 1, 2, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        "2027-01-02T10:00:00",
        "2027-01-02",
        "02/01/2027 10:00",
        1798884000,
        "1798884000",
        "2027-02-30T10:00:00Z",
        "0001-01-01T00:00:00+01:00",
        "2027-01-02T10:00:00+25:00",
    ],
)
def test_what_is_no_instant(value):
    with pytest.raises(ValidationError, match="expected a"):
        instant(value)


@pytest.mark.parametrize(
    "value", ["", "a" * 201, "a/b", "..", " a", "a\n", "a\0b", "\ud800", "Br\ufffdcke", 7]
)
def test_what_is_no_name(value):
    with pytest.raises(ValidationError):
        structure_name(value)


def test_names_that_differ_only_in_how_an_accent_or_a_space_is_coded_are_one():
    assert structure_name("Bru\u0308cke\u00a07") == "Br\u00fccke 7"
