"""Assemble the service."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from starlette.responses import Response
from starlette.routing import Route
from threadpoolctl import threadpool_limits

from mien import __version__
from mien.gallery.gallery import Gallery
from mien.model.model import Model
from mien.server.dispatch import Dispatcher
from mien.server.guard import Guard
from mien.server.intake import Intake
from mien.server.memory import return_large_blocks
from mien.server.monitoring import Metrics, Monitor
from mien.server.problems import EXPECTED, report
from mien.server.routes import FOR_DOORS, PUBLIC, make_router
from mien.server.service import Service
from mien.server.settings import Settings
from mien.server.warming import warm

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(source: Model | Gallery, settings: Settings | None = None) -> FastAPI:
    """The ASGI app for a model, or for a gallery and its model. It is warm when this returns."""
    settings = settings or Settings()
    warm(source, settings.jobs)
    app = FastAPI(
        title="mien",
        summary="Face verification, with answers that say how sure they are.",
        version=__version__,
        docs_url=None,  # both of FastAPI's viewers load scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_lifespan,
        exception_handlers=dict.fromkeys(EXPECTED, report),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    dispatcher = Dispatcher(settings)
    metrics = Metrics(dispatcher.lanes, dispatcher.memory)
    router, page = make_router(Service(source, settings, metrics), dispatcher, metrics, settings), list(_page())
    app.include_router(router)
    app.router.routes += page
    public = {*PUBLIC, *(route.path for route in page)}
    app.add_middleware(Intake, settings, dispatcher.memory)
    app.add_middleware(Guard, settings, public, FOR_DOORS)
    app.add_middleware(Monitor, metrics, public | {route.path for route in router.routes if isinstance(route, Route)})
    if settings.api_key:
        app.openapi()["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    return_large_blocks()
    with threadpool_limits(1, "blas"):  # the workers already fill the cores
        yield


def _page() -> Iterator[Route]:
    """The files are read once, so no request ever names a file on the disk."""
    for file in Path(__file__).with_name("static").iterdir():
        if file.suffix in _TYPES:
            path = "/" if file.name == "index.html" else f"/static/{file.name}"
            yield Route(path, Response(file.read_bytes(), media_type=_TYPES[file.suffix]), methods=["GET"])
