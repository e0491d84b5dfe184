"""`mien enroll`, `mien identify` and `mien gallery`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import options
from mien.cli.bulk import Scheduler, finish, running
from mien.cli.output import FAILED, show, show_json
from mien.cli.verify import STATUS, in_words, photos_in
from mien.errors import DataError

if TYPE_CHECKING:
    from mien.gallery.gallery import Gallery

File = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file.")]
Images = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Photos, clips, or folders of them.")]
Model = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="FILE", help="The model of a new gallery. An existing one keeps its own, which must match."
    ),
]

gallery = typer.Typer(help="List, check, remove, export and import a gallery's people.", rich_markup_mode=None)


def enroll(
    file: File,
    paths: Annotated[
        list[str],
        typer.Argument(metavar="FOLDER|IMAGE...", help="FOLDER/person/photo; with --name, that person's photos."),
    ],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Whose photos these are.")] = None,
    model: Model = None,
    detector: options.Detector = None,
    face: options.Face = "only",
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    json: options.Json = False,
) -> None:
    """Add people to a gallery, making it if there is none.

    Photos that are in already are skipped, so an interrupted run resumes. Exits with 2 if any photo failed.
    """
    from mien.bulk.enrolment import enroll_files
    from mien.datasets.folder import Collection, read_people
    from mien.faces.finder import check_choice
    from mien.gallery.entries import checked_name
    from mien.gallery.gallery import Gallery

    check_choice(face)
    if name is not None:
        found = tuple(photos_in(paths))
        photos = Collection(found, (checked_name(name),) * len(found))
    elif len(paths) > 1 or not paths[0] or Path(paths[0]).is_file():
        raise DataError(f"{paths[-1]}: say whose photos these are with --name, or give one folder of people's folders")
    else:
        photos = read_people(paths[0])
    with Gallery(file, model, detector=detector) as opened, running(jobs, scheduler) as run:
        tally = enroll_files(opened, photos, run, face=face)
    finish(file, vars(tally), json)


def identify(
    file: File,
    images: Images,
    far: Annotated[
        float | None, typer.Option(metavar="RATE", help="The share of strangers who may get a name. [default: 0.01]")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="How many candidates to list.")] = 5,
    model: Model = None,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Name the member in each photo or clip, or nobody.

    Prints JSON, or a summary on a terminal. Exits with 2 if any file failed, else with 0, for strangers too.
    """
    from mien.bulk.identification import identify_each

    paths = photos_in(images)
    rows: list[dict[str, Any]] = []
    with _open(file, model, detector) as opened, running(jobs, None) as run:
        for found, path in zip(identify_each(opened, paths, run, far=far, top=top, face=face), paths, strict=True):
            answer = {"name": None, "candidates": [], "error": found} if isinstance(found, str) else found.to_dict()
            rows.append({"path": str(path)} | answer)
    if json or not sys.stdout.isatty():
        show_json(rows)
    else:
        show(*(f"{row['path']}: {row['name'] or 'nobody: ' + row['reason']}" for row in rows if "error" not in row))
    if any("error" in row for row in rows):
        raise typer.Exit(FAILED)


@gallery.command("list")
def list_people(file: File, json: options.Json = False) -> None:
    """List the members, with the number of templates of each.

    Prints JSON, or a table on a terminal.
    """
    with _open(file) as opened:
        people = opened.people()
    if json or not sys.stdout.isatty():
        show_json([person.to_dict() for person in people])
    else:
        show("templates  name", *(f"{person.templates:9}  {person.name}" for person in people))


@gallery.command()
def verify(
    file: File,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who the person claims to be.")],
    images: Images,
    far: options.Far = None,
    frr: options.Frr = None,
    detector: options.Detector = None,
    face: options.Face = "largest",
    json: options.Json = False,
) -> None:
    """Decide whether the photos show the member NAME.

    Exits with 0 for same, 1 for different, 3 for unsure and 2 for any error.
    """
    with _open(file, None, detector) as opened:
        result = opened.verify(name, photos_in(images), far, frr, face=face)
    if json:
        show_json(result.to_dict())
    else:
        show(*in_words(result))
    raise typer.Exit(STATUS[result.verdict])


@gallery.command()
def remove(
    file: File,
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...", help="Whom to remove.")] = None,
    name: Annotated[list[str] | None, typer.Option("--name", metavar="NAME", help="The same. Repeatable.")] = None,
    json: options.Json = False,
) -> None:
    """Erase people from the file. If one is unknown, nobody is removed."""
    if not (chosen := {*(names or []), *(name or [])}):
        raise DataError(f"{file}: say whom to remove")
    with _open(file) as opened:
        opened.remove(*sorted(chosen))
    finish(file, {"removed": len(chosen)}, json)


@gallery.command()
def export(
    file: File,
    target: Annotated[Path | None, typer.Argument(metavar="OUT", help="The file to write.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT", help="The same.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT if it exists.")] = False,
    json: options.Json = False,
) -> None:
    """Write a complete copy, or a list of the members if OUT ends in .csv."""
    if not (path := target or output) or (target and output):
        raise DataError(f"{file}: name one file to export to")
    with _open(file) as opened:
        opened.export(path, overwrite=overwrite)
        finish(path, {"people": len(opened.people())}, json)


@gallery.command("import")
def import_people(
    file: File,
    source: Annotated[Path, typer.Argument(metavar="COPY", help="An export, or another gallery.")],
    json: options.Json = False,
) -> None:
    """Add everyone in COPY. A new gallery takes COPY's model."""
    from mien.gallery.gallery import Gallery

    with _open(source) as other, Gallery(file, other.model) as opened:
        enrolments = opened.merge(other)
    finish(file, {"added": sum(enrolment.added for enrolment in enrolments)}, json)


@gallery.command()
def recalibrate(
    file: File,
    source: Annotated[str | None, typer.Argument(metavar="MODEL", help="From `mien calibrate`, or `default`.")] = None,
    model: Annotated[str | None, typer.Option("--model", metavar="FILE", help="The same.")] = None,
    json: options.Json = False,
) -> None:
    """Take new probabilities and thresholds from a model of the same embedding."""
    if not (chosen := source or model) or (source and model):
        raise DataError(f"{file}: name one model to take the calibration from")
    with _open(file) as opened:
        opened.recalibrate(chosen)
        finish(file, {"people": len(opened.people())}, json)


def _open(file: Path, model: str | None = None, detector: str | None = None) -> Gallery:
    from mien.gallery.gallery import Gallery

    return Gallery(file, model, create=False, detector=detector)
