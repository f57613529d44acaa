"""What the server does with each post, apart from HTTP. Any thread may call it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy.exc import SQLAlchemyError

from app.drawing import map_png
from app.errors import Conflict, InvalidInput, Unavailable
from app.inference.assessment import Assessment
from app.inference.catalog import Catalog, require_shape
from app.inference.measurement import Baseline, Measurement, Method
from app.inference.model import Model
from app.inference.pipeline import assess, baseline_issues
from app.monitoring.baselines import BaselineFinder, NewBaseline, StoredBaseline
from app.monitoring.database import Database
from app.monitoring.digests import digest_of, digest_of_baseline
from app.monitoring.downloads import Downloads
from app.monitoring.judgement import Judgement
from app.monitoring.measurements import Identity, NewMeasurement, find_repeated, read_raw
from app.monitoring.monitor import Monitor
from app.monitoring.packing import pack
from app.monitoring.recording import record_baseline, record_measurement
from app.monitoring.replay import Replayer
from app.monitoring.results import ModelName, Receipt, Result, first_result, get_result, origin_of
from app.monitoring.schema import new_uuid
from app.monitoring.second_look import SecondLook
from app.monitoring.structures import UNASSIGNED, OtherModel, Structure, find_structure
from app.monitoring.timeline import tracks_at
from app.posts import Parameters, Post
from app.readers import as_baseline, as_measurement
from app.stopwatch import Stopwatch


@dataclass(frozen=True)
class _Posted:
    """A post that has been read."""

    parameters: Parameters
    received_at: datetime
    idempotency_key: str | None
    measurement: Measurement
    own_baseline: Baseline | None = None

    def identity(self, *also: bytes) -> Identity:
        digest = digest_of(self.measurement, *also)
        method, measured_at = self.measurement.method, self.parameters.measured_at
        return Identity(method, digest, measured_at, self.idempotency_key)

    def receipt(self, model: Model, structure: Structure | None) -> Receipt:
        return Receipt(
            id=new_uuid() if self.parameters.store else None,
            structure=structure.name if structure else self.parameters.structure,
            method=self.measurement.method,
            measured_at=self.parameters.measured_at or self.received_at,
            received_at=self.received_at,
            model=ModelName(name=model.name, version=model.version),
        )


class Service:
    def __init__(self, catalog: Catalog, database: Database) -> None:
        self.catalog = catalog
        self.database = database
        self._baselines = BaselineFinder()
        self._second_look = SecondLook()
        self.monitor = Monitor(catalog, database)
        self.downloads = Downloads(database, self._baselines)
        self.replayer = Replayer(catalog, database, self._baselines)

    def predict(self, method: Method, post: Post, watch: Stopwatch) -> Result:
        """Assesses a measurement. Returns once its result, cracks and alarms are committed."""
        with watch.stage("read"):
            contents, parameters = post.read()
            arrays = as_measurement(contents, method, parameters.quantity)
            posted = _Posted(parameters, post.received_at, post.idempotency_key, *arrays)
        try:
            return self._predict(posted, watch)
        except (InvalidInput, OtherModel, Unavailable) as refusal:
            # The structure's model may have changed since the post was first sent, or just now.
            if repeated := self._repeated(posted):
                return repeated
            if isinstance(refusal, OtherModel) and parameters.model is None:
                return self._predict(posted, watch)
            raise

    def add_baseline(self, post: Post, watch: Stopwatch) -> StoredBaseline:
        with watch.stage("read"):
            contents, parameters = post.read()
            measurement = as_baseline(contents, parameters.quantity)
        posted = _Posted(parameters, post.received_at, post.idempotency_key, measurement)
        return self._add_baseline(posted, watch)

    def make_baseline(self, result_id: str, watch: Stopwatch) -> StoredBaseline:
        """Makes a stored measurement a baseline, from its own time on."""
        with self.database.reading() as connection:
            origin = origin_of(connection, result_id)
            measurement, _ = read_raw(connection, origin.measurement_id)
        if measurement.quantity == "delta_v":
            raise Conflict("Expected a measurement of voltages or signals, got one of delta_v.")
        parameters = Parameters(structure=origin.name, measured_at=origin.measured_at)
        posted = _Posted(parameters, datetime.now(UTC), None, measurement)
        return self._add_baseline(posted, watch, from_result=UUID(result_id))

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

    def _predict(self, posted: _Posted, watch: Stopwatch) -> Result:
        measurement, own = posted.measurement, posted.own_baseline
        with watch.stage("lookup"):
            model, structure = self._accept(posted, watch)
            receipt = posted.receipt(model, structure)
            baselines = [own] if own else self._stored(structure, measurement, receipt.measured_at)
        assessment = assess(model, measurement, baselines, watch.stage)
        used = assessment.findings.baseline
        second = self._second_look.assess(model, measurement, used, baselines)
        own_digest = digest_of_baseline(measurement, own)
        judgement = Judgement.of(receipt, model, assessment, own_digest, second)
        if posted.parameters.store:
            with watch.stage("store"):
                result = self._store(posted, judgement, own_digest, bool(baselines))
        else:
            result = self._try(posted, structure, judgement)
        watch.verdict = result.verdict
        return result

    def _accept(self, posted: _Posted, watch: Stopwatch) -> tuple[Model, Structure | None]:
        """The structure is None for a new one, and for the unassigned."""
        parameters, structure = posted.parameters, None
        if parameters.structure != UNASSIGNED:
            with self.database.reading() as connection:
                structure = find_structure(connection, parameters.structure)
        model = _choose_model(self.catalog, posted.measurement, parameters.model, structure)
        require_shape(model, posted.measurement)
        watch.model = model.name
        return model, structure

    def _stored(
        self, structure: Structure | None, measurement: Measurement, at: datetime
    ) -> list[Baseline]:
        if structure is None:
            return []
        with self.database.reading() as connection:
            return self._baselines.applying(connection, structure.id, measurement, at)

    def _try(self, posted: _Posted, structure: Structure | None, judgement: Judgement) -> Result:
        """Known cracks count without storing too."""
        at = posted.parameters.measured_at
        if structure is None:
            return judgement.result()
        if at is None:
            return judgement.tried(structure.state.tracks)
        with self.database.reading() as connection:
            return judgement.tried(tracks_at(connection, structure, at))

    def _store(
        self, posted: _Posted, judgement: Judgement, own_digest: bytes, has_baseline: bool
    ) -> Result:
        # All that can be is done first, so that other writers don't wait for it.
        measurement, own, receipt = posted.measurement, posted.own_baseline, judgement.receipt
        # The unassigned takes any model, and each has its own answer.
        also = [receipt.model.name.encode()] if receipt.structure == UNASSIGNED else []
        new = NewMeasurement(
            identity=posted.identity(own_digest, *also),
            quantity=measurement.quantity,
            lacks_baseline=measurement.quantity == "voltages" and not has_baseline,
            packed_values=pack(measurement.values),
            packed_baseline=pack(own.values) if own else None,
        )
        with self.database.writing() as connection:
            return record_measurement(connection, new, judgement)

    def _repeated(self, posted: _Posted) -> Result | None:
        if posted.parameters.structure == UNASSIGNED or not posted.parameters.store:
            return None
        identity = posted.identity(digest_of_baseline(posted.measurement, posted.own_baseline))
        with self.database.reading() as connection, suppress(Conflict):
            structure = find_structure(connection, posted.parameters.structure)
            if structure and (repeated := find_repeated(connection, structure, identity)):
                return first_result(connection, repeated)
        return None

    def _add_baseline(
        self, posted: _Posted, watch: Stopwatch, from_result: UUID | None = None
    ) -> StoredBaseline:
        if posted.parameters.structure == UNASSIGNED:
            raise InvalidInput(f"Expected a structure that can have baselines, got {UNASSIGNED!r}.")
        values = posted.measurement.values
        with watch.stage("lookup"):
            model, structure = self._accept(posted, watch)
        with watch.stage("screen"):
            if issues := baseline_issues(model, Baseline(values)):
                raise InvalidInput(f"Expected a sound baseline, got this: {' '.join(issues)}")
        listing = StoredBaseline(**dict(posted.receipt(model, structure)), from_result=from_result)
        if posted.parameters.store:
            with watch.stage("store"):
                new = NewBaseline(listing, posted.identity(), pack(values))
                with self.database.writing() as connection:
                    listing = record_baseline(connection, new)
                self.replayer.catch_up(listing)
        return listing


def _choose_model(
    catalog: Catalog, measurement: Measurement, asked: str | None, structure: Structure | None
) -> Model:
    """The one asked for, else the structure's, else the only one of this shape."""
    own = structure.setup.models.get(measurement.method) if structure else None
    if own is not None and asked in (None, own):
        if own not in catalog.models or catalog.models[own].rig.method != measurement.method:
            raise Unavailable(f"This structure's model, {own}, isn't being served: see /models.")
        return catalog.models[own]
    model = catalog.fitting(measurement) if asked is None else catalog.named(asked, measurement)
    if structure:
        structure.require_model(measurement.method, model.name)
    return model
