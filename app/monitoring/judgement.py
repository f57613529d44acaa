"""A model's assessment of one measurement, and what it means for a structure with a past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self
from uuid import UUID

from app.inference.assessment import Assessment, Crack, Findings, Quality, Region
from app.inference.model import Model
from app.monitoring.events import PLAIN_CHANGE, Observation, View, detections_in
from app.monitoring.health import Report
from app.monitoring.model_versions import ModelVersion
from app.monitoring.results import KnownCrack, Receipt, Result, Summary
from app.monitoring.shapes import Shape, gap_m
from app.monitoring.tracking import FAR_REACH, Track

_FROZEN = (
    "An earlier measurement has the very same data, down to the noise, so the logger is frozen. To "
    "retry a post, give it a measured_at or an Idempotency-Key. To assess old data again, use "
    "store=false."
)


@dataclass(frozen=True)
class Judgement:
    receipt: Receipt
    model: ModelVersion
    assessment: Assessment
    observation: Observation

    @classmethod
    def of(
        cls, receipt: Receipt, model: Model, assessment: Assessment, own_baseline: bytes
    ) -> Self:
        """`own_baseline` is the digest of one that came with the measurement, or is empty."""
        view, stored = View.of(model), assessment.findings.baseline
        observation = Observation(
            method=receipt.method,
            result_id=receipt.id,
            model_version=model.version,
            view=view,
            # An id's end is its random part.
            reference=((stored and stored.id) or own_baseline.hex())[-12:],
            detections=detections_in(assessment, model, view),
        )
        version = ModelVersion(model.name, model.version, model.rig)
        return cls(receipt, version, assessment, observation)

    def at(self, measured_at: datetime) -> Self:
        return replace(self, receipt=self.receipt.model_copy(update={"measured_at": measured_at}))

    def as_copy(self) -> Self:
        own = self.assessment.findings
        findings = Findings(
            verdict="cannot_assess",
            regions=None if own.regions is None else [],
            baseline=own.baseline,
            quality=_with_issue(own.quality, _FROZEN),
        )
        return replace(self, assessment=Assessment(findings), observation=self.observation.copied())

    def report(self) -> Report:
        findings = self.assessment.findings
        has_failed = findings.verdict == "cannot_assess"
        return Report(
            measured_at=self.receipt.measured_at,
            received_at=self.receipt.received_at,
            result_id=self.receipt.id,
            verdict=findings.verdict,
            issue=findings.quality.issues[0] if has_failed and findings.quality.issues else "",
            dead_sensors=findings.quality.dead_sensors,
            is_copy=self.observation.is_copy,
            is_drastic=self.assessment.change_over_limit >= PLAIN_CHANGE,
        )

    def result(self, tracks: Sequence[Track] = (), replaces: UUID | None = None) -> Result:
        """`tracks` are the structure's at the time of the measurement."""
        cracks = [track for track in tracks if track.id]
        findings = self.assessment.findings
        if cracks and findings.verdict != "cannot_assess":
            findings = _with_known(findings, cracks, self.observation.view)
        summary = Summary.model_construct(
            **dict(self.receipt),
            **dict(findings),
            known_cracks=[KnownCrack(id=each.id, length_m=each.shape.length_m) for each in cracks],
            replaces=replaces,
        )
        return Result.of(summary, self.model, self.assessment.maps)


def _with_known(findings: Findings, cracks: Sequence[Track], view: View) -> Findings:
    """Known cracks stand in for what a baseline hides of them, and for finding nothing."""
    hidden = [track for track in cracks if track.is_in_baseline or findings.verdict == "intact"]
    if not hidden:
        return findings
    # Another outline has other coordinates.
    shapes = [track.shape for track in hidden if track.view.outline == view.outline]
    known = [shape.as_finding() for shape in shapes]

    def is_new(found: Crack | Region) -> bool:
        if isinstance(found, Region) and found.kind != "void":
            return True
        seen, reach_m = Shape.of(found), FAR_REACH * view.resolution_m
        return all(gap_m(seen, s, reach_m) > reach_m or seen.length_m > s.length_m for s in shapes)

    every = [*known, *filter(is_new, [*findings.cracks, *(findings.regions or ())])]
    regions = [each for each in every if isinstance(each, Region)]
    ids = ", ".join(str(track.id) for track in hidden)
    issue = (
        f"Cracks that are known and not marked repaired count, though this measurement may not "
        f"show them: {ids}."
    )
    changes = {
        "verdict": "cracked",
        "cracks": sorted((e for e in every if isinstance(e, Crack)), key=lambda c: -c.length_m),
        "regions": regions if regions or findings.regions is not None else None,
        "quality": _with_issue(findings.quality, issue),
    }
    return findings.model_copy(update=changes)


def _with_issue(quality: Quality, issue: str) -> Quality:
    return quality.model_copy(update={"issues": [issue, *quality.issues]})
