"""The endpoints. Their docstrings appear in the OpenAPI description."""

import json
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mien.gallery.entries import Enrolment
from mien.gallery.identification import Identification
from mien.gallery.inspection import MemberDetails
from mien.server import forms, schemas
from mien.server.dispatch import Dispatcher
from mien.server.guard import DOOR
from mien.server.monitoring import Metrics
from mien.server.service import Service
from mien.server.settings import Settings

PUBLIC = ("/health", "/ready", "/openapi.json")
FOR_DOORS = ("/verify", "/identify", "/detect", "/embed", "/preview", "/metrics")


def make_router(service: Service, dispatcher: Dispatcher, metrics: Metrics, settings: Settings) -> APIRouter:
    secured: dict[str, Any] = {"security": [{"key": []}]} if settings.api_key else {}
    router = APIRouter(
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": schemas.Problem, "description": "The request was refused."},
            "503": {"model": schemas.Problem, "description": "Try again after `Retry-After` seconds."},
        },
    )

    def described(answer: Any, form: type[forms.Form] | None = None) -> dict[str, Any]:
        return {"response_model": answer, "openapi_extra": secured | (_body(form) if form else {})}

    @router.post("/verify", **described(schemas.Verification, forms.VerifyForm))
    async def verify(request: Request) -> Response:
        """Whether `a` shows the same person as `b`, or the person enrolled as `name`."""
        return await dispatcher.answer_form(request, forms.VerifyForm, service.verify, service.latest)

    @router.post("/detect", **described(schemas.Detection, forms.PhotoForm))
    async def detect(request: Request) -> Response:
        """Every face in a photo, largest first."""
        return await dispatcher.answer_form(request, forms.PhotoForm, service.detect, service.latest)

    @router.post("/identify", **described(Identification | schemas.Identifications, forms.IdentifyForm))
    async def identify(request: Request) -> Response:
        """Who this is. A stranger's `name` is null. With `face=all`, `faces` holds an answer for each face."""
        work = partial(service.identify, door=request.scope.get(DOOR, False))
        return await dispatcher.answer_form(request, forms.IdentifyForm, work, service.latest)

    @router.post("/embed", **described(schemas.Embedded, forms.EmbedForm))
    async def embed(request: Request) -> Response:
        """The template of one person's photos."""
        return await dispatcher.answer_form(request, forms.EmbedForm, service.embed, service.latest)

    @router.post("/preview", **described(schemas.Preview, forms.PhotoForm))
    async def preview(request: Request) -> Response:
        """A photo or clip as any browser can show it, with the box of each face."""
        return await dispatcher.answer_form(request, forms.PhotoForm, service.preview, service.latest, previewing=True)

    @router.post("/enroll", **described(Enrolment, forms.EnrollForm))
    async def enroll(request: Request) -> Response:
        """Add a template for each photo, or none if one can't be read. Those of someone else are `refused`."""
        return await dispatcher.answer_form(request, forms.EnrollForm, service.enroll, service.latest)

    @router.post("/rename", **described(schemas.Renaming, forms.RenameForm))
    async def rename(request: Request) -> Response:
        """Give a member another name."""
        return await dispatcher.answer_form(
            request, forms.RenameForm, lambda form, _: service.rename(form), service.latest
        )

    @router.get("/people", **described(list[schemas.Member]))
    async def people() -> Response:
        """Everyone who is enrolled, by name."""
        return await dispatcher.answer(service.people)

    # In a path, clients and proxies would rewrite names such as `a/b` and `..`.
    @router.delete("/people", **described(schemas.Removal))
    async def remove(name: str) -> Response:
        """Erase a person from the gallery."""
        return await dispatcher.answer(lambda: service.remove(name))

    @router.get("/templates", **described(MemberDetails))
    async def templates(name: str) -> Response:
        """Each of a member's templates: its id, date, quality and fit with the others."""
        return await dispatcher.answer(lambda: service.gallery.show(name))

    @router.delete("/templates", **described(schemas.Removal))
    async def remove_template(name: str, id: str) -> Response:
        """Erase one of a member's templates. At least one must stay."""
        return await dispatcher.answer(lambda: service.remove_template(name, id))

    @router.get("/metrics", name="metrics", response_class=PlainTextResponse, openapi_extra=secured)
    async def scrape() -> Response:
        """For Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @router.get("/health")
    async def health() -> schemas.Health:
        """Answers at once, even under load, and needs no key."""
        return service.health()

    @router.get("/ready", response_model=schemas.Readiness)
    async def ready() -> Response:
        """503 while the gallery can't be read. It needs no key."""
        return await dispatcher.answer(service.ready, "probe")

    return router


def _body(form: type[forms.Form]) -> dict[str, Any]:
    schema = form.model_json_schema()
    as_text = json.loads(json.dumps(schema).replace('"format": "binary"', '"contentEncoding": "base64"'))
    content = {"multipart/form-data": {"schema": schema}, "application/json": {"schema": as_text}}
    return {"requestBody": {"required": True, "content": content}}
