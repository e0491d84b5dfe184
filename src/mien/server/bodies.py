"""Turn a request's body, multipart or JSON, into fields. Nothing reaches the disk."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from mien.server.memory import Memory

MAX_FILES = 32
_MAX_FIELDS = 2 * MAX_FILES + 16
_MAX_JSON_VALUES = 1000  # a parsed value takes up to 30 times its bytes
_JSON_GROWTH = 8  # copies of the body, and its text at up to four bytes a character


@dataclass(frozen=True)
class File:
    content: bytes
    name: str = ""


class _Parser(MultiPartParser):
    spool_max_size = 0  # no limit; Starlette would move a file of over 1 MB to the disk
    complete = False

    def on_end(self) -> None:
        self.complete = True


async def read_fields(request: Request, memory: Memory) -> dict[str, Any]:
    """A field that a form repeats is a list. The body has arrived already, so this never waits."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in ("multipart/form-data", "application/json"):
        raise HTTPException(415, "send the photos themselves, as multipart/form-data or in application/json")
    if request.scope["query_string"]:
        raise HTTPException(422, "send options as fields of the body, not in the address")
    return await (_json(request, memory) if kind == "application/json" else _form(request))


async def _form(request: Request) -> dict[str, Any]:
    parser = _Parser(request.headers, request.stream(), max_files=MAX_FILES, max_fields=_MAX_FIELDS)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise HTTPException(400, error.message) from error
    if not parser.complete:
        raise HTTPException(400, "the form is cut short: it lacks its closing boundary")
    fields = {name: [_value(each) for each in form.getlist(name)] for name in form}
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _value(part: str | UploadFile) -> str | File:
    if isinstance(part, str):
        return part
    with part.file as stream:
        return File(stream.read(), part.filename or "")


async def _json(request: Request, memory: Memory) -> dict[str, Any]:
    body = bytearray()
    async for piece in request.stream():
        body += piece
    try:
        if sum(map(body.count, b",[{")) > _MAX_JSON_VALUES:
            raise HTTPException(400, f"the JSON holds over {_MAX_JSON_VALUES:,} values; send each file as base64 text")
        with memory.reserved(_JSON_GROWTH * len(body)):
            fields = from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    finally:
        body.clear()
    if not isinstance(fields, dict):
        raise HTTPException(400, "the JSON must be an object of fields")
    return fields
