"""Every failure as one JSON shape: a stable `error` code and a one-line `detail`."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from mien.errors import GalleryError, ImageError, MienError, NoFaceError, SeveralFacesError
from mien.gallery.entries import UnknownPersonError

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
    503: "busy",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class NoGalleryError(GalleryError):
    """The service was started without a gallery."""


_OUTCOMES: dict[type, tuple[int, str]] = {
    ImageError: (422, "bad_image"),
    NoFaceError: (422, "no_face"),
    SeveralFacesError: (422, "several_faces"),
    UnknownPersonError: (404, "unknown_person"),
    NoGalleryError: (404, "no_gallery"),
    GalleryError: (503, "gallery_failed"),
}

EXPECTED = (HTTPException, RequestValidationError, MienError, MemoryError)


def problem(
    status: int, detail: str, code: str | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    code = code or _CODES.get(status) or HTTPStatus(status).name.lower()
    return JSONResponse({"error": code, "detail": detail}, status, {**_HEADERS.get(status, {}), **(headers or {})})


async def report(request: Request, error: Exception) -> JSONResponse:
    """The response to one of `EXPECTED`."""
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        return problem(422, _in_words(error.errors()[0]))
    if isinstance(error, MemoryError):
        return problem(503, "the service is out of memory")
    status, code = _OUTCOMES.get(type(error), (422, "invalid"))
    return problem(status, str(error), code)


def _in_words(fault: Mapping[str, Any]) -> str:
    """Pydantic's complaint, without the input that it would quote."""
    cause: str = fault["msg"].removeprefix("Value error, ")
    if "UploadFile" in cause:
        cause = "must be an uploaded file, not text, a path or a URL"
    field = "".join(f"{repr(name)[1:-1][:40]}: " for name in fault["loc"][1:2])
    return f"{field}{cause[:1].lower()}{cause[1:]}"
