"""Every failure as one JSON shape: a stable `error` code and a one-line `detail`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from mien.errors import GalleryError, GalleryUnavailableError, ImageError, MienError, NoFaceError, SeveralFacesError
from mien.gallery.entries import UnknownPersonError, UnknownTemplateError
from mien.server.forms import Upload

ERROR = "mien.error"
"""The key under which a refused request's scope holds its code, for the log."""

_CODES = {
    400: "malformed",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    408: "too_slow",
    413: "too_large",
    415: "not_multipart",
    422: "invalid",
    429: "too_many_attempts",
    500: "internal",
    503: "busy",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class NoGalleryError(GalleryError):
    """The service was started without a gallery."""


class TooLargeError(ImageError):
    """Decoding an upload would take more memory than is allowed."""


class UploadError(Exception):
    """Says which upload an `error` is about."""

    def __init__(self, upload: Upload, error: MienError) -> None:
        self.upload, self.error = upload, error


_OUTCOMES: dict[type, tuple[int, str]] = {
    MienError: (422, "invalid"),
    ImageError: (422, "bad_image"),
    NoFaceError: (422, "no_face"),
    SeveralFacesError: (422, "several_faces"),
    TooLargeError: (413, "too_large"),
    UnknownPersonError: (404, "unknown_person"),
    UnknownTemplateError: (404, "unknown_template"),
    NoGalleryError: (404, "no_gallery"),
    GalleryError: (503, "gallery_failed"),
    GalleryUnavailableError: (503, "gallery_unavailable"),
}

EXPECTED = (HTTPException, RequestValidationError, MienError, UploadError, MemoryError)


class Problem(JSONResponse):
    def __init__(
        self, status: int, detail: str, code: str | None = None, headers: Mapping[str, str] | None = None, **more: Any
    ) -> None:
        self.code = code or _CODES.get(status) or HTTPStatus(status).name.lower()
        headers = {**_HEADERS.get(status, {}), **(headers or {})}
        super().__init__({"error": self.code, "detail": detail, **more}, status, headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope[ERROR] = self.code
        await super().__call__(scope, receive, send)


@contextmanager
def blaming(upload: Upload) -> Iterator[None]:
    try:
        yield
    except MienError as error:
        raise UploadError(upload, error) from None


async def report(request: Request, error: Exception) -> Problem:
    """The response to one of `EXPECTED`."""
    return problem_of(error)


def problem_of(error: Exception) -> Problem:
    if isinstance(error, HTTPException):
        return Problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        return Problem(422, _in_words(error.errors()[0], 1))
    if isinstance(error, ValidationError):
        return Problem(422, _in_words(error.errors(include_input=False)[0], 0))
    if isinstance(error, MemoryError):
        return Problem(503, "the service is out of memory")
    more = {}
    if isinstance(error, UploadError):
        upload, error = error.upload, error.error
        cause = str(error).removeprefix(f"{upload.label}: ")
        more = {"file": {"field": upload.field, "index": upload.index, "cause": cause}}
    status, code = next(_OUTCOMES[kind] for kind in type(error).__mro__ if kind in _OUTCOMES)
    # Where the database is, and why it refused, is for the log.
    detail = "the gallery's database is unavailable" if isinstance(error, GalleryUnavailableError) else str(error)
    return Problem(status, detail, code, None, **more)


def _in_words(fault: Mapping[str, Any], depth: int) -> str:
    """Pydantic's complaint, without the input that it would quote. The field's name is at `depth` in its location."""
    cause: str = fault["msg"].removeprefix("Value error, ")
    field = "".join(f"{repr(name[:40])[1:-1]}: " for name in fault["loc"][depth : depth + 1])
    return f"{field}{cause[:1].lower()}{cause[1:]}"
