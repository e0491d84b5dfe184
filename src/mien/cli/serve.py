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
        str | None,
        Option(metavar="FILE|URL", help="A gallery file or postgresql:// address. It is made if it is missing."),
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but a loopback address needs an API key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    api_key_file: Annotated[
        Path | None, Option(metavar="FILE", help="A file that holds the API key. [default: $MIEN_API_KEY]")
    ] = None,
    door_key_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="A second key, which can only verify and identify. [default: $MIEN_DOOR_KEY]"),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name by which clients reach the service. Repeatable.")
    ] = None,
    max_upload: Annotated[float, Option(min=0.01, max=2000, metavar="MB", help="The most in one request.")] = 32,
    max_decoded: Annotated[
        int, Option(min=250, metavar="MB", help="The memory that decoding one request's photos may take.")
    ] = 580,
    max_failures: Annotated[
        int, Option(min=0, metavar="N", help="Failed checks of one name in 10 minutes. 0 allows any number.")
    ] = 5,
    max_waiting: Annotated[
        int, Option(min=0, metavar="N", help="How many requests may queue before the rest get 503.")
    ] = 64,
    quiet: Annotated[bool, Option("--quiet", help="Log failures of the service, but not every request.")] = False,
    model: options.Model = None,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
) -> None:
    """Serve the REST API and the web page, until interrupted."""
    try:
        from mien.server.app import create_app
        from mien.server.listening import bind, make_server, url_of
        from mien.server.monitoring import log_to_stderr
    except ModuleNotFoundError as error:
        raise MienError(f"serving needs {error.name}: pip install 'mien[server]'") from error
    from mien.gallery.gallery import Gallery
    from mien.model.loading import load
    from mien.server.settings import MEGABYTE, Settings, address_of

    settings = Settings(
        api_key=_key(api_key_file, "MIEN_API_KEY"),
        door_key=_key(door_key_file, "MIEN_DOOR_KEY"),
        hosts=(*(allow_host or ()), *(() if address_of(host) or not host else (host,))),
        max_upload=round(max_upload * MEGABYTE),
        max_decoded=max_decoded * MEGABYTE,
        max_failures=max_failures,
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
        log_to_stderr(requests=not quiet)
        make_server(app, settings).run([listener])


def _key(file: Path | None, variable: str) -> str | None:
    key = file.read_text("utf-8-sig", "replace") if file else os.environ.get(variable)
    return key and key.strip()
