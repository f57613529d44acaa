"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy import exc as database_errors
from starlette.exceptions import HTTPException

from app import errors

MEDIA_TYPE = "application/problem+json"

_STATUS: dict[type[Exception], int] = {
    errors.Unreadable: 400,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.TooLarge: 413,
    errors.UnsupportedFormat: 415,
    errors.InvalidInput: 422,
    errors.Unavailable: 503,
}
_logger = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="What was expected, and what came.")


def answer_errors_with_problems(app: FastAPI) -> None:
    app.exception_handler(errors.Refusal)(_refusal)
    app.exception_handler(RequestValidationError)(_invalid_parameter)
    app.exception_handler(HTTPException)(_framework_error)
    app.exception_handler(database_errors.OperationalError)(_database_failure)
    app.exception_handler(database_errors.TimeoutError)(_database_failure)
    app.exception_handler(Exception)(_own_fault)


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A message may quote a lone surrogate from a JSON body, which has no UTF-8.
    detail = detail.encode(errors="backslashreplace").decode()
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    headers = {"Retry-After": "5"} if status == 503 else headers
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


async def _refusal(request: Request, error: errors.Refusal) -> Response:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return _problem(status, str(error))


async def _invalid_parameter(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return _problem(400, f"Expected JSON, got this mistake: {first['ctx']['error']}.")
    if first["loc"] == ("body",) and isinstance(first["input"], bytes):
        got = request.headers.get("content-type", "none")
        return _problem(415, f"Expected the Content-Type application/json, got {got:.80}.")
    return _problem(
        422, errors.explain_fields(error.errors(), _known_beside(request, first["loc"]))
    )


def _known_beside(request: Request, location: Sequence[str]) -> list[str]:
    """The parameters, or the body's members, among which a wrong one was given."""
    document = request.app.openapi()
    operation = document["paths"][request.scope["route"].path][request.method.lower()]
    if location[0] != "body":
        return [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    members = {"body": operation["requestBody"]["content"]["application/json"]["schema"]}
    for key in location[:-1]:
        name = members.get(key, {}).get("$ref", "").rpartition("/")[2]
        members = document["components"]["schemas"].get(name, {}).get("properties", {})
    return list(members)


async def _framework_error(request: Request, error: HTTPException) -> Response:
    """FastAPI wraps whatever fails while it reads a body. The rest are unknown routes."""
    if isinstance(error.__cause__, errors.Refusal):
        return await _refusal(request, error.__cause__)
    if error.status_code == HTTPStatus.BAD_REQUEST:
        return _problem(400, f"Expected JSON in UTF-8, got this mistake: {error.__cause__!s:.200}.")
    allowed = (error.headers or {}).get("Allow", "a route that /docs lists")
    detail = f"Expected {allowed}, got {request.method} {request.scope['path']:.200}."
    return _problem(error.status_code, detail, error.headers)


async def _database_failure(request: Request, error: Exception) -> Response:
    _logger.error("The database failed: %s", error)
    return _problem(503, "The database failed. Send the request again.")


async def _own_fault(request: Request, error: Exception) -> Response:
    return _problem(500, "The server failed, and its log says why.")
