"""The endpoints. Their docstrings appear in the OpenAPI description."""

from typing import Annotated, Any

from fastapi import APIRouter, File

from mien.gallery.entries import Enrolment
from mien.gallery.identification import Identification
from mien.server import schemas
from mien.server.service import Service
from mien.server.settings import Settings
from mien.server.uploads import InMemoryRoute
from mien.server.workers import Workers


def make_router(service: Service, settings: Settings) -> APIRouter:
    workers = Workers(settings.jobs, settings.max_waiting)
    secured: dict[str, Any] | None = {"security": [{"key": []}]} if settings.api_key else None
    router = APIRouter(
        route_class=InMemoryRoute,
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": schemas.Problem, "description": "The request was refused."},
            "503": {"model": schemas.Problem, "description": "Try again after `Retry-After` seconds."},
        },
    )

    @router.post("/verify", openapi_extra=secured)
    async def verify(form: Annotated[schemas.VerifyForm, File()]) -> schemas.Verification:
        """Whether `a` shows the same person as `b`, or the person enrolled as `name`."""
        return await workers.run(lambda: service.verify(form))

    @router.post("/detect", openapi_extra=secured)
    async def detect(form: Annotated[schemas.DetectForm, File()]) -> schemas.Detection:
        """Every face in a photo, largest first."""
        return await workers.run(lambda: service.detect(form))

    @router.post("/enroll", openapi_extra=secured)
    async def enroll(form: Annotated[schemas.EnrollForm, File()]) -> Enrolment:
        """Add a template for each photo: all of them, or none if one fails. Repeats change nothing."""
        return await workers.run(lambda: service.enroll(form))

    @router.post("/identify", openapi_extra=secured)
    async def identify(form: Annotated[schemas.IdentifyForm, File()]) -> Identification:
        """Who this is. A stranger's `name` is null."""
        return await workers.run(lambda: service.identify(form))

    @router.get("/people", openapi_extra=secured)
    async def people() -> list[schemas.Member]:
        """Everyone who is enrolled, by name."""
        return await workers.run(service.people)

    # In a path, clients and proxies would rewrite names such as `a/b` and `..`.
    @router.delete("/people", openapi_extra=secured)
    async def remove(name: str) -> schemas.Removal:
        """Erase a person from the gallery."""
        return await workers.run(lambda: service.remove(name))

    @router.get("/health")
    async def health() -> schemas.Health:
        """Answers at once, even under load, and needs no key."""
        return service.health()

    return router
