"""What the server does for each request, apart from HTTP. Any thread may call it."""

from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from app.drawing import map_png
from app.errors import InvalidInput, Unavailable
from app.inference.assessment import Assessment
from app.inference.catalog import Catalog, require_shape
from app.inference.measurement import Baseline, Measurement, Method
from app.inference.model import Model
from app.inference.pipeline import assess, baseline_issues
from app.monitoring.baselines import BaselineFinder, NewBaseline, add_baseline
from app.monitoring.database import Database
from app.monitoring.measurements import NewMeasurement, add_measurement
from app.monitoring.model_versions import ModelVersion
from app.monitoring.packing import pack
from app.monitoring.paging import Page, PageRequest
from app.monitoring.results import (
    ModelName,
    Receipt,
    Result,
    add_result,
    get_result,
    read_history,
)
from app.monitoring.schema import new_uuid
from app.monitoring.structures import (
    UNASSIGNED,
    Structure,
    claim_structure,
    find_structure,
    get_structure,
)
from app.posts import Parameters, Post
from app.readers import as_baseline, as_measurement
from app.stopwatch import Stopwatch


@dataclass(frozen=True)
class _Accepted:
    """A post whose model is chosen, and whose shape fits it."""

    model: Model
    receipt: Receipt
    structure: Structure | None
    """None for a new one, and for the unassigned."""


class Service:
    def __init__(self, catalog: Catalog, database: Database) -> None:
        self.catalog = catalog
        self.database = database
        self._baselines = BaselineFinder()
        self._versions = {
            name: ModelVersion(name, model.version, model.rig)
            for name, model in catalog.models.items()
        }

    def predict(self, method: Method, post: Post, watch: Stopwatch) -> Result:
        """Assesses a measurement, and returns only when the result is committed."""
        with watch.stage("read"):
            contents, parameters = post.read()
            measurement, own_baseline = as_measurement(contents, method, parameters.quantity)
        with watch.stage("lookup"):
            accepted = self._accept(post, parameters, measurement)
            watch.model = accepted.model.name
            baselines = [own_baseline] if own_baseline else self._stored(accepted, measurement)
        assessment = assess(accepted.model, measurement, baselines, watch.stage)
        result = Result.of(accepted.receipt, self._versions[accepted.model.name], assessment)
        if parameters.store:
            with watch.stage("store"):
                self._store(accepted.receipt, measurement, own_baseline, result)
        watch.verdict = assessment.findings.verdict
        return result

    def add_baseline(self, post: Post, watch: Stopwatch) -> Receipt:
        with watch.stage("read"):
            contents, parameters = post.read()
            measurement = as_baseline(contents, parameters.quantity)
        if parameters.structure == UNASSIGNED:
            raise InvalidInput(f"Expected a structure that can have baselines, got {UNASSIGNED!r}.")
        with watch.stage("lookup"):
            accepted = self._accept(post, parameters, measurement)
            watch.model = accepted.model.name
        with watch.stage("screen"):
            if issues := baseline_issues(accepted.model, Baseline(measurement.values)):
                raise InvalidInput(f"Expected a sound baseline, got this: {' '.join(issues)}")
        if parameters.store:
            with watch.stage("store"):
                self._store_baseline(accepted.receipt, measurement)
        return accepted.receipt

    def history(self, structure: str, request: PageRequest) -> Page[str]:
        with self.database.reading() as connection:
            return read_history(connection, get_structure(connection, structure).id, request)

    def result(self, result_id: str) -> Result:
        with self.database.reading() as connection:
            return get_result(connection, result_id)

    def picture(self, result_id: str) -> bytes:
        result = self.result(result_id)
        summary = result.summary()
        title = (
            f"{summary.structure:.50}: {summary.verdict.replace('_', ' ')}\n"
            f"{summary.measured_at:%Y-%m-%d %H:%M:%S} UTC, {summary.model.name}"
        )
        return map_png(result.model.rig, Assessment(summary, result.maps()), title)

    def require_ready(self) -> None:
        if not self.catalog.models:
            raise Unavailable("No model is being served: /models says why.")
        try:
            with self.database.reading() as connection:
                find_structure(connection, UNASSIGNED)
        except SQLAlchemyError as error:
            raise Unavailable("The database doesn't answer.") from error

    def _accept(self, post: Post, parameters: Parameters, measurement: Measurement) -> _Accepted:
        structure = None
        if parameters.structure != UNASSIGNED:
            with self.database.reading() as connection:
                structure = find_structure(connection, parameters.structure)
        model = _choose_model(self.catalog, measurement, parameters.model, structure)
        require_shape(model, measurement)
        receipt = Receipt(
            id=new_uuid() if parameters.store else None,
            structure=parameters.structure,
            method=measurement.method,
            measured_at=parameters.measured_at or post.received_at,
            received_at=post.received_at,
            model=ModelName(name=model.name, version=model.version),
        )
        return _Accepted(model, receipt, structure)

    def _stored(self, accepted: _Accepted, measurement: Measurement) -> list[Baseline]:
        if accepted.structure is None or measurement.quantity == "delta_v":
            return []
        with self.database.reading() as connection:
            return self._baselines.applying(
                connection, accepted.structure.id, measurement, accepted.receipt.measured_at
            )

    def _store(
        self, receipt: Receipt, measurement: Measurement, baseline: Baseline | None, result: Result
    ) -> None:
        # Packed first, so that other writers don't wait for it.
        raw = NewMeasurement(
            quantity=measurement.quantity,
            measured_at=receipt.measured_at,
            received_at=receipt.received_at,
            packed_values=pack(measurement.values),
            packed_baseline=pack(baseline.values) if baseline else None,
        )
        with self.database.writing() as connection:
            owner = claim_structure(
                connection, receipt.structure, receipt.method, receipt.model.name
            )
            add_result(connection, owner.id, add_measurement(connection, owner.id, raw), result)

    def _store_baseline(self, receipt: Receipt, measurement: Measurement) -> None:
        assert receipt.id is not None
        baseline = NewBaseline(
            uuid=receipt.id,
            method=receipt.method,
            measured_at=receipt.measured_at,
            received_at=receipt.received_at,
            packed_values=pack(measurement.values),
        )
        with self.database.writing() as connection:
            owner = claim_structure(
                connection, receipt.structure, receipt.method, receipt.model.name
            )
            add_baseline(connection, owner.id, baseline)


def _choose_model(
    catalog: Catalog, measurement: Measurement, asked: str | None, structure: Structure | None
) -> Model:
    """The one asked for, else the structure's, else the only one of this shape."""
    own = structure.model_names.get(measurement.method) if structure else None
    if own is not None and asked in (None, own):
        if own not in catalog.models or catalog.models[own].rig.method != measurement.method:
            raise Unavailable(f"This structure's model, {own}, isn't being served: see /models.")
        return catalog.models[own]
    model = catalog.fitting(measurement) if asked is None else catalog.named(asked, measurement)
    if structure:
        structure.require_model(measurement.method, model.name)
    return model
