from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.inference.measurement import Measurement
from app.monitoring.baselines import (
    MOST_BASELINES,
    BaselineFinder,
    NewBaseline,
    StoredBaseline,
    add_baseline,
)
from app.monitoring.measurements import Identity
from app.monitoring.packing import pack
from app.monitoring.schema import new_uuid
from app.monitoring.structures import lock_or_create

VOLTAGES = Measurement("voltages", np.zeros(3))


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


@pytest.fixture
def connection(database):
    with database.writing() as connection:
        yield connection


def add(connection, number, structure="girder", method="ert", size=3):
    owner = lock_or_create(connection, structure)
    values = pack(np.full(size, float(number)))
    listing = StoredBaseline(
        id=new_uuid(),
        structure=structure,
        method=method,
        measured_at=day(number),
        received_at=day(0),
        model={"name": "model", "version": "1"},
    )
    add_baseline(
        connection, owner.id, NewBaseline(listing, Identity(method, b"", None, None), values)
    )
    return owner.id


def test_only_the_structures_own_earlier_baselines_apply_newest_first(connection):
    for number in (2, 9, 5, 1):
        girder = add(connection, number)
    add(connection, 3, structure="deck")
    add(connection, 3, method="wave")
    add(connection, 3, size=4)
    found = BaselineFinder().applying(connection, girder, VOLTAGES, day(5))
    assert [(b.values[0], b.measured_at) for b in found] == [(n, day(n)) for n in (5, 2, 1)]


def test_their_number_is_bounded(connection):
    for number in range(MOST_BASELINES + 2):
        girder = add(connection, number)
    found = BaselineFinder().applying(connection, girder, VOLTAGES, day(999))
    assert (len(found), found[-1].measured_at) == (MOST_BASELINES, day(2))


def test_values_are_decoded_once_while_the_cache_has_room(connection):
    girder, deck = add(connection, 1), add(connection, 2, structure="deck")
    finder = BaselineFinder(cache_bytes=VOLTAGES.values.nbytes)

    def values(structure):
        return finder.applying(connection, structure, VOLTAGES, day(9))[0].values

    first = values(girder)
    assert values(girder) is first
    assert not first.flags.writeable
    assert values(deck)[0] == 2
    assert values(girder) is not first
