"""Routes that read stored results."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from app.api import schemas
from app.api.context import context_of, monitor_of
from app.api.replies import as_download, page_of_json, serving
from app.monitoring.export import csv_lines, json_lines
from app.monitoring.fields import StructureName
from app.monitoring.history import HistoryQuery, PeriodSummary, Selection, SummaryQuery
from app.monitoring.paging import Page
from app.monitoring.results import Summary
from app.readers.formats import JSON, NPY

router = APIRouter(tags=["history"])

_PNG, _CSV, _JSON_LINES = "image/png", "text/csv", "application/jsonl"


@router.get("/structures/{name}/history", response_model=Page[Summary])
def history(
    request: Request, name: StructureName, query: Annotated[HistoryQuery, Query()]
) -> Response:
    """A structure's results without their maps, newest first by `measured_at`."""
    return page_of_json(monitor_of(request).history(name, query))


@router.get("/structures/{name}/summaries")
def summaries(
    request: Request, name: StructureName, query: Annotated[SummaryQuery, Query()]
) -> Page[PeriodSummary]:
    """A structure's results by the hour or the day, newest first."""
    return monitor_of(request).summaries(name, query)


@router.get("/structures/{name}/history.csv", **serving(_CSV))
def history_csv(
    request: Request, name: StructureName, selection: Annotated[Selection, Query()]
) -> Response:
    """One row a result, oldest first."""
    lines = monitor_of(request).export(name, selection, csv_lines)
    return StreamingResponse(lines, media_type=_CSV, headers=as_download(f"{name}.csv"))


@router.get("/structures/{name}/history.jsonl", **serving(_JSON_LINES))
def history_json_lines(
    request: Request, name: StructureName, selection: Annotated[Selection, Query()]
) -> Response:
    """One line a result without its map, oldest first."""
    lines = monitor_of(request).export(name, selection, json_lines)
    return StreamingResponse(lines, media_type=_JSON_LINES, headers=as_download(f"{name}.jsonl"))


@router.get("/results/{id}", response_model=schemas.Result)
def result(request: Request, id: str) -> Response:
    """The result as it was first returned."""
    return Response(context_of(request).service.result(id).to_json(), media_type=JSON)


@router.get("/results/{id}/map.png", **serving(_PNG))
async def picture(request: Request, id: str) -> Response:
    """The result's map on its specimen. With `cannot_assess`, the specimen alone."""
    context = context_of(request)
    png = await to_thread.run_sync(context.service.picture, id, limiter=context.picture_thread)
    return Response(png, media_type=_PNG)


@router.get("/results/{id}/measurement.npy", **serving(NPY))
def raw_measurement(request: Request, id: str) -> Response:
    """The measurement, without loss. The file is named for what it holds, such as delta_v.npy."""
    quantity, file = context_of(request).service.downloads.measurement(id)
    return Response(file, media_type=NPY, headers=as_download(f"{quantity}.npy"))


@router.get("/results/{id}/baseline.npy", **serving(NPY))
def raw_baseline(request: Request, id: str) -> Response:
    """The baseline with which the measurement was compared, stored or sent with it."""
    file = context_of(request).service.downloads.baseline(id)
    return Response(file, media_type=NPY, headers=as_download("baseline.npy"))
