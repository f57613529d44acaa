"""How a structure's unrepaired cracks show in the result of a measurement that misses them."""

import math
from collections.abc import Sequence

from app.inference.assessment import Crack, Findings, Region
from app.monitoring.events import View
from app.monitoring.shapes import Shape, all_joined, gap_m
from app.monitoring.tracking import FAR_REACH, Track


def with_known_cracks(findings: Findings, tracks: Sequence[Track], view: View) -> Findings:
    """Each that the model doesn't show in full stands in for what it does show of it."""
    if findings.verdict == "cannot_assess" or not any(track.id for track in tracks):
        return findings
    # Another outline has other coordinates.
    placed = [track for track in tracks if track.view.outline == view.outline]
    found: list[Crack | Region] = [*findings.cracks, *(findings.regions or ())]
    owners = [_owner(each, placed, view) for each in found]

    def parts_of(track: Track) -> list[Shape]:
        return [Shape.of(each) for each, owner in zip(found, owners, strict=True) if owner is track]

    hidden = [track for track in tracks if track.id and not _is_shown(track, parts_of(track))]
    if not hidden:
        return findings
    every = [track.shape.as_finding() for track in hidden if track in placed]
    every += [each for each, owner in zip(found, owners, strict=True) if owner not in hidden]
    regions = [each for each in every if isinstance(each, Region)]
    issue = (
        "Cracks that are known and not marked repaired count, though this measurement may not "
        f"show them: {', '.join(str(track.id) for track in hidden)}."
    )
    changes = {
        "verdict": "cracked",
        "cracks": sorted((e for e in every if isinstance(e, Crack)), key=lambda c: -c.length_m),
        "regions": regions if regions or findings.regions is not None else None,
        "quality": findings.quality.with_issue(issue),
    }
    return findings.model_copy(update=changes)


def _owner(found: Crack | Region, tracks: Sequence[Track], view: View) -> Track | None:
    if isinstance(found, Region) and found.kind != "void":
        return None
    seen, reach_m = Shape.of(found), FAR_REACH * view.resolution_m
    near = [(gap, t) for t in tracks if (gap := gap_m(t.shape, seen, reach_m)) < math.inf]
    return min(near, key=lambda pair: pair[0])[1] if near else None


def _is_shown(track: Track, parts: Sequence[Shape]) -> bool:
    """In full, and not as a mere likeness."""
    if not parts or track.is_in_baseline:
        return parts == [track.shape]
    seen = all_joined(parts, track.view.resolution_m)
    return seen.length_m >= track.shape.length_m - track.view.resolution_m
