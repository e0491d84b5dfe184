"""`mien serve`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from mien.cli import options
from mien.cli.output import note
from mien.errors import MienError


def serve(
    gallery: Annotated[
        Path | None, Option(metavar="FILE", help="The gallery to search and change. It is made if it is missing.")
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but a loopback address needs an API key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    api_key_file: Annotated[
        Path | None, Option(metavar="FILE", help="A file that holds the API key. [default: $MIEN_API_KEY]")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name by which clients reach the service. Repeatable.")
    ] = None,
    max_upload: Annotated[float, Option(min=0.01, max=2000, metavar="MB", help="The most in one request.")] = 32,
    max_waiting: Annotated[
        int, Option(min=0, metavar="N", help="How many requests may queue before the rest get 503.")
    ] = 64,
    model: options.Model = None,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
) -> None:
    """Serve the REST API and the web page, until interrupted."""
    try:
        from mien.server.app import create_app
        from mien.server.listening import bind, make_server, url_of
    except ModuleNotFoundError as error:
        raise MienError(f"serving needs {error.name}: pip install 'mien[server]'") from error
    from mien.gallery.gallery import Gallery
    from mien.model.loading import load
    from mien.server.settings import MEGABYTE, Settings, address_of

    key = api_key_file.read_text("utf-8-sig", "replace") if api_key_file else os.environ.get("MIEN_API_KEY")
    settings = Settings(
        api_key=key and key.strip(),
        hosts=(*(allow_host or ()), *(() if address_of(host) or not host else (host,))),
        max_upload=round(max_upload * MEGABYTE),
        max_waiting=max_waiting,
        face=face,
        jobs=jobs,
    )
    with (
        bind(host, port, settings) as listener,
        Gallery(gallery, model, detector=detector)
        if gallery
        else nullcontext(load(model, detector=detector)) as source,
    ):
        app = create_app(source, settings)
        note(f"Serving on {url_of(listener)} (Ctrl+C stops)")
        make_server(app, settings).run([listener])
