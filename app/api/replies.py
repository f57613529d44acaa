"""Replies that several routes give."""

from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response

from app.monitoring.paging import Page
from app.readers.formats import JSON


def page_of_json(page: Page[str]) -> Response:
    """Of items that are JSON already."""
    items = [orjson.Fragment(item) for item in page.items]
    return Response(orjson.dumps({"items": items, "next": page.next}), media_type=JSON)


def as_download(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}


def serving(media_type: str) -> dict[str, Any]:
    """A route's options, where it answers with a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
