"""What every route refuses before it looks at a request."""

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import InvalidInput, TooLarge


class LimitBodies:
    """Middleware with which the reading of a body fails, as soon as it is known to be too large."""

    def __init__(self, app: ASGIApp, limit_bytes: int) -> None:
        self._app, self._limit_bytes = app, limit_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal size_bytes
            self._require_within(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            size_bytes += len(message.get("body", b""))
            self._require_within(size_bytes)
            return message

        await self._app(scope, receive_within_limit if scope["type"] == "http" else receive, send)

    def _require_within(self, size_bytes: int) -> None:
        if size_bytes > self._limit_bytes:
            raise TooLarge(
                f"Expected a body of at most {self._limit_bytes} bytes (FISSURA_MAX_BODY_BYTES), "
                f"got {size_bytes} or more."
            )


async def require_single_values(request: Request) -> None:
    """Or a filter that is given twice would lose one of its values without a word."""
    for key, value in request.query_params.multi_items():
        if value != (last := request.query_params[key]):
            raise InvalidInput(f"{key:.40}: expected one value, got {value:.80} and {last:.80}.")
