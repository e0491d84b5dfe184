"""Uploaded files, which stay in memory."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import UploadFile
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response

MAX_FILES = 32
_MAX_FIELDS = 16
_MAX_LABEL = 80


class _Parser(MultiPartParser):
    spool_max_size = 0  # no limit; Starlette would move a file of over 1 MB to the disk


class _Request(Request):
    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        if not self.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise HTTPException(415, "send the photos themselves, as multipart/form-data")
        if self.scope["query_string"]:
            raise HTTPException(422, "send options as form fields, not in the address")
        try:
            return await _Parser(self.headers, self.stream(), max_files=MAX_FILES, max_fields=_MAX_FIELDS).parse()
        except MultiPartException as error:
            raise HTTPException(400, error.message) from error


class InMemoryRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_in_memory(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return handle_in_memory


def contents(field: str, files: list[UploadFile]) -> list[tuple[str, bytes]]:
    """What messages call each file, such as `a (door.jpg)`, and its bytes."""
    return [(_label(field, file.filename or ""), file.file.read()) for file in files]


def _label(field: str, filename: str) -> str:
    shown = "".join(filter(str.isprintable, filename[-_MAX_LABEL:]))
    return f"{field} ({shown})" if shown else field
