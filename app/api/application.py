"""Puts the routes together around a service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.responses import RedirectResponse

from app.api import alarms, cracks, history, measurements, status, structures
from app.api.context import Context
from app.api.guards import LimitBodies, require_single_values
from app.api.metrics import Metrics, TimeRequests
from app.api.problems import answer_errors_with_problems
from app.api.schemas import problem_responses
from app.monitoring.background import running_in_background
from app.service import Service


def create_app(service: Service, max_body_bytes: int) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with running_in_background(service.database):
            yield
        service.database.close()

    app = FastAPI(
        title="Fissura",
        summary="Crack maps from elastic waves and electrical resistance tomography",
        version=version("fissura"),
        redoc_url=None,
        responses=problem_responses(),
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
    )
    metrics = Metrics(service)
    app.state.context = Context(service, metrics)
    app.include_router(measurements.router)  # Its parameters may be in the body too.
    for routes in (structures, history, cracks, alarms, status):
        app.include_router(routes.router, dependencies=[Depends(require_single_values)])
    app.add_route("/", lambda _: RedirectResponse("docs"), include_in_schema=False)
    app.add_middleware(LimitBodies, limit_bytes=max_body_bytes)
    app.add_middleware(TimeRequests, metrics=metrics)
    answer_errors_with_problems(app)
    return app
