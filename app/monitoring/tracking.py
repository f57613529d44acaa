"""Follows cracks from one event to the next. Pure: the same events give the same cracks.

A track holds no count and no first date. So after a late event the tracks soon become what they
were before, and the rest of the history needn't be gone through again.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from app.inference.measurement import Method
from app.monitoring.events import (
    CONFIRMING_EVIDENCE,
    REACH,
    Detection,
    Event,
    Observation,
    Rebaselining,
    Repair,
    View,
)
from app.monitoring.shapes import Shape, all_joined, gap_m, joined

DISMISSING_MISSES = 3
# In resolutions. A faint crack, and what a new baseline leaves of one, are placed less well.
FAR_REACH = 3.0


class Sighting(BaseModel):
    """One point of a crack's series."""

    measured_at: datetime
    result_id: UUID | None
    model_version: str
    length_m: float
    seen_length_m: float | None


class Track(BaseModel):
    """A crack, or while it has no id, a suspicion of one."""

    model_config = ConfigDict(frozen=True)

    id: int | None = None
    view: View
    shape: Shape
    """The best that is known. It rests on one measurement where it is longer than `firm`."""
    firm: Shape | None = None
    """What no later measurement can take back."""
    last_seen: datetime
    references: dict[Method, str]
    """The baseline under which each method last saw it."""
    is_in_baseline: bool = False
    pending: list[Sighting] = []
    evidence: int = 0
    misses: int = 0
    missed_under: str | None = None
    """The new baseline that came with a suspicion's first miss."""

    @property
    def sure_length_m(self) -> float:
        """Free of what one noisy measurement can add."""
        firm_m = self.firm.length_m if self.firm else 0
        return max(firm_m, self.shape.length_m - self.view.resolution_m)

    def but(self, **changes: object) -> "Track":
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Ending:
    track: Track
    at: datetime
    repair: Repair | None = None
    merged_into: int | None = None


@dataclass
class Step:
    """What one event did."""

    at: datetime
    tracks: list[Track] = field(default_factory=list)
    """Those that go on, oldest first."""
    sightings: list[tuple[int, Sighting]] = field(default_factory=list)
    confirmed: list[int] = field(default_factory=list)
    endings: list[Ending] = field(default_factory=list)


Naming = Callable[[Track], int]


def advance(tracks: Sequence[Track], event: Event, at: datetime, id_for: Naming) -> Step:
    """`id_for` gives a crack its id when it is confirmed."""
    step = Step(at)
    if isinstance(event, Repair):
        step.tracks = [track for track in tracks if track.id != event.crack_id]
        step.endings = [Ending(track, at, event) for track in tracks if track.id == event.crack_id]
    elif isinstance(event, Rebaselining):
        step.tracks = [_rebaselined(track, event, step, id_for) for track in tracks]
    elif (observation := in_full(tracks, event)).detections is None:
        step.tracks = list(tracks)
    else:
        _observe(tracks, observation, step, id_for)
    return step


def in_full(tracks: Sequence[Track], observation: Observation) -> Observation:
    """With the second look at cracks that the baseline holds, in the place of their likenesses.

    The rest of that look may be repaired cracks, so it counts only if there is no other.
    """
    view = observation.view
    held = [t.shape for t in tracks if t.is_in_baseline and t.view.outline == view.outline]

    def is_near(detection: Detection, shapes: Sequence[Shape]) -> bool:
        reach_m = FAR_REACH * view.resolution_m
        return any(gap_m(shape, detection.shape, reach_m) < math.inf for shape in shapes)

    wholes = [each for each in observation.second_look if is_near(each, held)]
    if not wholes:
        return observation
    if observation.detections is None:
        return observation.model_copy(update={"detections": observation.second_look})
    shapes = [whole.shape for whole in wholes]
    others = [each for each in observation.detections if not is_near(each, shapes)]
    return observation.model_copy(update={"detections": wholes + others})


def _rebaselined(track: Track, event: Rebaselining, step: Step, id_for: Naming) -> Track:
    is_held = event.method in track.references and not track.misses
    return _held(track, step, id_for) if is_held else track


def _held(track: Track, step: Step, id_for: Naming) -> Track:
    """No later measurement can refute what a baseline holds, so even a suspicion then stands."""
    track = track.but(firm=track.shape, is_in_baseline=True)
    return track if track.id else _confirmed(track, step, id_for)


def _observe(tracks: Sequence[Track], observation: Observation, step: Step, id_for: Naming) -> None:
    found, fresh = _match(tracks, observation)
    merged = _merges(tracks, found, observation.view)
    for index, track in enumerate(tracks):
        if index in merged:
            step.endings.append(Ending(track, step.at, merged_into=tracks[merged[index]].id))
        elif index in found and (track.id or found[index].evidence):
            parts = [tracks[part].shape for part, whole in merged.items() if whole == index]
            _see(_absorbing(track, parts), found[index], observation, step, id_for)
        else:
            _miss(track, observation, step, id_for)
    for detection in fresh:
        new = Track(view=observation.view, shape=detection.shape, last_seen=step.at, references={})
        _see(new, detection, observation, step, id_for)


def _match(
    tracks: Sequence[Track], observation: Observation
) -> tuple[dict[int, Detection], list[Detection]]:
    """What was seen of each track, by its index, and what belongs to none."""
    view, detections = observation.view, observation.detections or []
    candidates = {i: t for i, t in enumerate(tracks) if t.view.outline == view.outline}
    found: dict[int, Detection] = {}
    for reach in (REACH, FAR_REACH):
        unseen = {index: track for index, track in candidates.items() if index not in found}
        left = []
        for detection in detections:
            index = _nearest(unseen, detection.shape, reach, view)
            if index is None:
                left.append(detection)
            else:
                found[index] = _together(found.get(index), detection, view)
        detections = left
    return found, [each for each in _without_fragments(detections, view) if each.evidence]


def _nearest(tracks: dict[int, Track], shape: Shape, reach: float, view: View) -> int | None:
    """A confirmed crack before a suspicion, and of those about as near, the oldest."""
    ranked = [
        (track.id is None, gap // view.resolution_m, index)
        for index, track in tracks.items()
        if (gap := gap_m(track.shape, shape, reach * view.resolution_m)) < math.inf
    ]
    return min(ranked)[-1] if ranked else None


def _without_fragments(detections: Sequence[Detection], view: View) -> list[Detection]:
    wholes: list[Detection] = []
    for detection in detections:
        for index, whole in enumerate(wholes):
            if gap_m(whole.shape, detection.shape, REACH * view.resolution_m) < math.inf:
                wholes[index] = _together(whole, detection, view)
                break
        else:
            wholes.append(detection)
    return wholes


def _together(one: Detection | None, other: Detection, view: View) -> Detection:
    if one is None:
        return other
    if not other.evidence:
        return one
    shape = joined(one.shape, other.shape, view.resolution_m)
    return Detection(shape=shape, evidence=max(one.evidence, other.evidence))


def _merges(tracks: Sequence[Track], found: dict[int, Detection], view: View) -> dict[int, int]:
    """Each crack that was seen only as a part of another, and that other."""
    return {
        part: whole
        for part, track in enumerate(tracks)
        if track.id and part not in found and track.view.outline == view.outline
        for whole, detection in found.items()
        if tracks[whole].id
        and gap_m(track.shape, detection.shape, REACH * view.resolution_m) <= view.resolution_m
    }


def _absorbing(track: Track, parts: Sequence[Shape]) -> Track:
    if not parts:
        return track
    whole = all_joined([track.shape, *parts], track.view.resolution_m)
    return track.but(shape=whole, firm=whole)


def _see(
    track: Track, detection: Detection, observation: Observation, step: Step, id_for: Naming
) -> None:
    shape, firm = _grown(track, detection, observation)
    references = {**track.references, observation.method: observation.reference}
    track = track.but(
        view=observation.view,
        shape=shape,
        firm=firm,
        last_seen=step.at,
        references=references,
        misses=0,
        missed_under=None,
    )
    sighting = _sighting(track, observation, step.at, detection.shape.length_m)
    if track.id:
        step.sightings.append((track.id, sighting))
    else:
        evidence = track.evidence + detection.evidence
        track = track.but(pending=[*track.pending, sighting], evidence=evidence)
        if evidence >= CONFIRMING_EVIDENCE:
            track = _confirmed(track, step, id_for)
    step.tracks.append(track)


def _grown(
    track: Track, detection: Detection, observation: Observation
) -> tuple[Shape, Shape | None]:
    """The track's new shape and firm shape. A crack doesn't heal.

    Against a baseline that holds it, a model sees little of it, its new part or a likeness.
    """
    seen, resolution_m = detection.shape, observation.view.resolution_m
    if not track.references:
        return seen, seen if detection.evidence >= CONFIRMING_EVIDENCE else None
    if track.references.get(observation.method) != observation.reference:
        return joined(track.shape, seen, resolution_m), track.shape
    if track.firm and seen.length_m < track.firm.length_m - resolution_m:
        # Only a part is in sight, which says nothing against the rest.
        return joined(track.shape, seen, resolution_m), track.firm
    whole = joined(track.firm, seen, resolution_m) if track.firm else seen
    # Of two measurements in a row, the shorter length is one that both bear out.
    return whole, min(whole, track.shape, key=lambda shape: shape.length_m)


def _miss(track: Track, observation: Observation, step: Step, id_for: Naming) -> None:
    if observation.method not in track.references or track.view.outline != observation.view.outline:
        step.tracks.append(track)
    elif track.id:
        step.sightings.append((track.id, _sighting(track, observation, step.at, None)))
        step.tracks.append(track)
    elif track.missed_under == observation.reference:
        # The logger has kept its new baseline, unlike one that sends another each time.
        step.tracks.append(_held(track.but(misses=0, missed_under=None), step, id_for))
    elif track.misses + 1 < DISMISSING_MISSES:
        is_other = observation.reference != track.references[observation.method]
        is_new = is_other and observation.brings_baseline and not track.misses
        missed_under = observation.reference if is_new else None
        step.tracks.append(track.but(misses=track.misses + 1, missed_under=missed_under))


def _confirmed(track: Track, step: Step, id_for: Naming) -> Track:
    crack_id = id_for(track)
    step.confirmed.append(crack_id)
    step.sightings += [(crack_id, sighting) for sighting in track.pending]
    return track.but(id=crack_id, pending=[], evidence=0, firm=track.firm or track.shape)


def _sighting(
    track: Track, observation: Observation, at: datetime, seen_length_m: float | None
) -> Sighting:
    return Sighting(
        measured_at=at,
        result_id=observation.result_id,
        model_version=observation.model_version,
        length_m=track.shape.length_m,
        seen_length_m=seen_length_m,
    )
