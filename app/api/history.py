"""Routes that read stored results."""

from typing import Annotated

import orjson
from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from app.api import schemas
from app.api.context import context_of
from app.monitoring.fields import StructureName
from app.monitoring.paging import PageRequest
from app.readers.formats import JSON

router = APIRouter(tags=["history"])

_PNG = "image/png"


@router.get("/structures/{name}/history", response_model=schemas.History)
def history(
    request: Request, name: StructureName, paging: Annotated[PageRequest, Query()]
) -> Response:
    """A structure's results without their maps, newest first by `measured_at`."""
    page = context_of(request).service.history(name, paging)
    items = [orjson.Fragment(summary_json) for summary_json in page.items]
    return Response(orjson.dumps({"items": items, "next": page.next}), media_type=JSON)


@router.get("/results/{id}", response_model=schemas.Result)
def result(request: Request, id: str) -> Response:
    """The result as it was first returned."""
    return Response(context_of(request).service.result(id).to_json(), media_type=JSON)


@router.get(
    "/results/{id}/map.png", response_class=Response, responses={200: {"content": {_PNG: {}}}}
)
async def picture(request: Request, id: str) -> Response:
    """The result's map on its specimen. With `cannot_assess`, the specimen alone."""
    context = context_of(request)
    png = await to_thread.run_sync(context.service.picture, id, limiter=context.picture_thread)
    return Response(png, media_type=_PNG)
