"""What routes share: the service, the threads that call it, and the reading of a post."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime

from anyio import CapacityLimiter
from fastapi import Request
from starlette.requests import ClientDisconnect

from app.api.metrics import Metrics
from app.errors import Unreadable, UnsupportedFormat
from app.monitoring.monitor import Monitor
from app.posts import Post
from app.service import Service

IDEMPOTENCY_KEY = "Idempotency-Key"


def _post_threads() -> CapacityLimiter:
    """One a core, and two more to work while others wait for the disk."""
    return CapacityLimiter(min(os.cpu_count() or 1, 8) + 2)


@dataclass(frozen=True)
class Context:
    """Posts and pictures have threads of their own, so that neither holds up a query."""

    service: Service
    metrics: Metrics
    post_threads: CapacityLimiter = field(default_factory=_post_threads)
    # matplotlib's fonts are not safe to share between threads.
    picture_thread: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(1))


def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


def monitor_of(request: Request) -> Monitor:
    return context_of(request).service.monitor


async def receive_post(request: Request, **in_path: str) -> Post:
    received_at = datetime.now(UTC)
    # One source a pair, so that a repeated parameter is checked against itself.
    in_query = [{key: value} for key, value in request.query_params.multi_items()]
    with request.state.watch.stage("receive"):
        body = await _receive_body(request)
    content_type, key = (
        request.headers.get("content-type", ""),
        request.headers.get(IDEMPOTENCY_KEY),
    )
    return Post(body, content_type, (in_path, *in_query), received_at, key)


async def _receive_body(request: Request) -> bytes:
    encoding = request.headers.get("content-encoding", "identity")
    if encoding.lower() != "identity":
        raise UnsupportedFormat(f"Expected no Content-Encoding, got {encoding:.40}.")
    chunks, size = [], 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            chunks.append(chunk)
    except ClientDisconnect as error:
        raise Unreadable(f"Expected a whole body, got one cut off after {size} bytes.") from error
    return b"".join(chunks)
