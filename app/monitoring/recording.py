"""Everything that one post writes. Each function is the whole of one transaction."""

from datetime import timedelta

from sqlalchemy import Connection

from app.monitoring import timeline
from app.monitoring.baselines import (
    NewBaseline,
    StoredBaseline,
    add_baseline,
    find_repeated_baseline,
)
from app.monitoring.configuration import Changes
from app.monitoring.events import Rebaselining
from app.monitoring.health import Health
from app.monitoring.judgement import Judgement
from app.monitoring.measurements import (
    NewMeasurement,
    add_measurement,
    find_repeated,
    first_twin_at,
    measurements_at,
)
from app.monitoring.results import Result, Summary, add_result, first_result, mark_replaced
from app.monitoring.review import review
from app.monitoring.structures import (
    UNASSIGNED,
    Structure,
    claim_method,
    get_structure,
    lock_or_create,
)
from app.monitoring.tracking import Track

_TICK = timedelta(microseconds=1)


def record_measurement(connection: Connection, new: NewMeasurement, judgement: Judgement) -> Result:
    """Returns the first result instead, if this is a repeat."""
    identity, receipt = new.identity, judgement.receipt
    if receipt.structure == UNASSIGNED and not (identity.measured_at or identity.idempotency_key):
        structure = get_structure(connection, UNASSIGNED)  # It needn't wait for others.
    else:
        structure = lock_or_create(connection, receipt.structure)
    if repeated := find_repeated(connection, structure, identity):
        return first_result(connection, repeated)
    tracks: list[Track] = []
    if structure.is_tracked:
        claim_method(structure, receipt.method, receipt.model.name)
        judgement, tracks = _track(connection, structure, new, judgement)
    times = judgement.receipt.measured_at, receipt.received_at
    result = judgement.result(tracks)
    add_result(
        connection, structure.id, add_measurement(connection, structure.id, new, *times), result
    )
    return result


def record_baseline(connection: Connection, new: NewBaseline) -> StoredBaseline:
    """Returns the first one instead, if this is a repeat."""
    listing = new.listing
    structure = lock_or_create(connection, listing.structure)
    if repeated := find_repeated_baseline(connection, structure, new.identity):
        return repeated
    claim_method(structure, listing.method, listing.model.name)
    add_baseline(connection, structure.id, new)
    timeline.add_event(
        connection, structure, Rebaselining(method=listing.method), listing.measured_at
    )
    review(connection, structure)
    return listing


def record_replay(
    connection: Connection, measurement_id: int, earlier: Summary, judgement: Judgement
) -> Result | None:
    """Puts a new result in the place of the earlier, unless another process has."""
    structure = get_structure(connection, judgement.receipt.structure, lock=True)
    if not mark_replaced(connection, earlier.id):
        return None
    tracks: list[Track] = []
    if structure.is_tracked:
        at = earlier.measured_at
        before = timeline.observation_at(connection, structure, earlier.method, at)
        if before.is_copy:
            judgement = judgement.as_copy()
        observation = before.revised(judgement.observation)
        tracks = timeline.replace_observation(connection, structure, observation, at)
        judgement = judgement.given(tracks)
        structure.state.health[earlier.method].add(judgement.report())
        review(connection, structure)
    result = judgement.result(tracks, replaces=earlier.id)
    add_result(connection, structure.id, measurement_id, result)
    return result


def _track(
    connection: Connection, structure: Structure, new: NewMeasurement, judgement: Judgement
) -> tuple[Judgement, list[Track]]:
    """Brings cracks and alarms up to date. Returns the judgement as it stands, and its tracks."""
    method, at = judgement.receipt.method, judgement.receipt.measured_at
    is_timed = new.identity.measured_at is not None
    while not is_timed and measurements_at(connection, structure, method, at):
        at += _TICK
        judgement = judgement.at(at)
    twin_at = first_twin_at(connection, structure.id, new)
    if twin_at and twin_at < at:
        judgement = judgement.as_copy()
    tracks = timeline.add_event(connection, structure, judgement.observation, at)
    judgement = judgement.given(tracks)
    health = structure.state.health.setdefault(method, Health())
    health.add(judgement.report())
    if twin_at and twin_at > at:  # The copy came before its original.
        copy = timeline.observation_at(connection, structure, method, twin_at).copied()
        timeline.replace_observation(connection, structure, copy, twin_at)
        health.mark_copy(twin_at)
    if structure.setup.archived:
        structure.setup = Changes(archived=False).applied_to(structure.setup)
    review(connection, structure)
    # Without a time it speaks of now, even if a fast clock has dated others later.
    return judgement, tracks if is_timed else structure.state.tracks
