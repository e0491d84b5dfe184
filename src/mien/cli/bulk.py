"""`mien embed` and `mien compare`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import options
from mien.cli.output import FAILED, complain, show, show_json
from mien.cli.progress import progress_bar

if TYPE_CHECKING:
    from mien.bulk.workers import Run

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Use this Dask scheduler. Its workers must see the files at the same paths."),
]
FaceOrAll = Annotated[
    str,
    typer.Option(
        "--face",
        metavar="largest|centre|only|all",
        help="Which of several faces to use. `all` takes each face of a photo, and each appearance in a clip.",
    ),
]


def embed(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Photos, clips, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.npz", help="The file to write.")],
    model: options.Model = None,
    detector: options.Detector = None,
    face: FaceOrAll = "largest",
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Make a template of each photo or clip.

    Exits with 2 if any file failed, after saving the rest.
    """
    from mien.bulk.embedding import embed_files
    from mien.model.loading import load

    with running(jobs, scheduler) as run:
        summary = embed_files(load(model, detector=detector), paths, output, run, face=face, overwrite=overwrite)
    finish(output, {"embedded": summary.done, "failed": summary.failed}, json)


def compare(
    pairs: Annotated[Path, typer.Argument(metavar="PAIRS.csv", help="Columns a and b: paths relative to this file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.csv", help="The table to write.")],
    far: options.Far = None,
    frr: options.Frr = None,
    model: options.Model = None,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Decide many pairs, row for row.

    Exits with 2 if any row failed, after saving the rest.
    """
    from mien.bulk.comparison import compare_table
    from mien.model.loading import load

    with running(jobs, scheduler) as run:
        chosen = load(model, detector=detector, face=face)
        counts = compare_table(chosen, pairs, output, run, far=far, frr=frr, overwrite=overwrite)
    finish(output, counts, json)


@contextmanager
def running(jobs: int | None, scheduler: str | None, errors: list[str] | None = None) -> Iterator[Run]:
    """A run with a progress bar. It prints each failure, and adds it to `errors`."""
    from mien.bulk.workers import Run

    def on_error(message: str) -> None:
        complain(message)
        if errors is not None:
            errors.append(message)

    with progress_bar() as progress:
        yield Run(jobs, scheduler, progress, on_error)


def place_in_words(row: dict[str, Any]) -> str:
    """A JSON row's file, with the time or else the box of its face."""
    if "start" in row:
        return f"{row['path']} from {row['start']:.1f} to {row['end']:.1f} s"
    return str(row["path"]) + (" at x={:.0f} y={:.0f}".format(*row["box"]) if row.get("box") else "")


def finish(output: Path, counts: dict[str, int], json: bool) -> None:
    """Print what a job did, and exit with 2 if any of it failed."""
    if json:
        show_json({"output": str(output)} | counts)
    else:
        show(f"{output}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    if counts.get("failed"):
        raise typer.Exit(FAILED)
