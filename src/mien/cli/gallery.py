"""`mien enroll`, `mien identify` and `mien gallery`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import options
from mien.cli.bulk import Scheduler, running
from mien.cli.output import FAILED, note, show, show_json, show_result
from mien.cli.verify import STATUS, in_words, photos_in
from mien.errors import DataError

if TYPE_CHECKING:
    from mien.gallery.gallery import Gallery
    from mien.gallery.inspection import TemplateDetails

File = Annotated[str, typer.Argument(metavar="GALLERY", help="The gallery's file, or a postgresql:// address.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A member.")]
Force = Annotated[
    bool, typer.Option("--force", help="Store photos even if they seem to show someone else, or another member.")
]
Images = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Photos, clips, or folders of them.")]
Model = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="FILE", help="The model of a new gallery. An existing one keeps its own, which must match."
    ),
]

gallery = typer.Typer(help="List, check, change, copy and upgrade a gallery's people.", rich_markup_mode=None)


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
    force: Force = False,
    json: options.Json = False,
) -> None:
    """Add people to a gallery, making it if there is none.

    Photos that are in already are skipped, so an interrupted run resumes. A photo that clearly shows someone else,
    or another member, is refused. Exits with 2 if any photo failed or was refused.
    """
    from mien.bulk.enrolment import enroll_files
    from mien.datasets.folder import Collection, read_people
    from mien.faces.finder import check_choice
    from mien.gallery.entries import checked_text
    from mien.gallery.gallery import Gallery

    check_choice(face)
    if name is not None:
        found = tuple(photos_in(paths))
        photos = Collection(found, (checked_text(name),) * len(found))
    elif len(paths) > 1 or not paths[0] or Path(paths[0]).is_file():
        raise DataError(f"{paths[-1]}: say whose photos these are with --name, or give one folder of people's folders")
    else:
        photos = read_people(paths[0])
    with Gallery(file, model, create="later", detector=detector) as opened, running(jobs, scheduler) as run:
        tally = enroll_files(opened, photos, run, face=face, force=force)
    _finish(opened.label, tally.to_dict(), json)


@gallery.command("list")
def list_people(file: File, json: options.Json = False) -> None:
    """List the members, with the number of templates of each.

    Prints JSON, or a table on a terminal.
    """
    with _open(file) as opened:
        people = opened.people()
    lines = ["templates  name", *(f"{person.templates:9}  {person.name}" for person in people)]
    show_result([person.to_dict() for person in people], lines, json)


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


@gallery.command("show")
def show_member(file: File, name: Name, json: options.Json = False) -> None:
    """List a member's templates: the id, date and quality of each, and its fit with the others.

    Prints JSON, or a table on a terminal.
    """
    with _open(file) as opened:
        member = opened.show(name)
    header = f"{'id':12}{'enrolled':12}{'width':7}{'fit with the others':21}remarks"
    show_result(member.to_dict(), [member.name, header, *map(_template_row, member.templates)], json)


@gallery.command()
def remove(
    file: File,
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...", help="Whom to remove.")] = None,
    name: Annotated[list[str] | None, typer.Option("--name", metavar="NAME", help="The same. Repeatable.")] = None,
    template: Annotated[
        list[str] | None,
        typer.Option("--template", metavar="ID", help="Erase only this template, from `gallery show`. Repeatable."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Erase people, or some of one person's templates. If one is unknown, nothing is removed."""
    if not (chosen := {*(names or []), *(name or [])}):
        raise DataError("say whom to remove")
    if template and len(chosen) > 1:
        raise DataError("--template goes with one name")
    with _open(file) as opened:
        if template:
            opened.remove_template(*chosen, *template)
        else:
            opened.remove(*sorted(chosen))
    _finish(opened.label, {"removed": len(set(template or chosen))}, json)


@gallery.command()
def rename(
    file: File,
    name: Name,
    new: Annotated[str, typer.Argument(metavar="NEW", help="Their new name.")],
    merge: Annotated[bool, typer.Option("--merge", help="If NEW is a member, join the two as one person.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Join them even if they seem to be two people.")] = False,
    json: options.Json = False,
) -> None:
    """Give a member another name."""
    with _open(file) as opened:
        spelling = opened.rename(name, new, merge=merge, force=force)
    _finish(opened.label, {"renamed": 1, "name": spelling}, json)


@gallery.command()
def export(
    file: File,
    target: Annotated[str | None, typer.Argument(metavar="OUT", help="A file, or a postgresql:// address.")] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="OUT", help="The same.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT if it exists.")] = False,
    json: options.Json = False,
) -> None:
    """Write a complete copy, or a list of the members if OUT ends in .csv."""
    if not (path := target or output) or (target and output):
        raise DataError("name one file to export to")
    with _open(file) as opened:
        _finish(opened.export(path, overwrite=overwrite), {"people": opened.count()}, json)


@gallery.command("import")
def import_people(
    file: File,
    source: Annotated[str, typer.Argument(metavar="COPY", help="An export, or another gallery.")],
    force: Force = False,
    json: options.Json = False,
) -> None:
    """Add everyone in COPY. A new gallery takes COPY's model.

    Templates that clearly don't show their namesake, or that show another member, are refused. Exits with 2 if any was.
    """
    from mien.bulk.enrolment import Tally
    from mien.gallery.gallery import Gallery, open_copy

    tally = Tally()
    with open_copy(source) as other, Gallery(file, other.model, create="later") as opened, running(1, None) as run:
        tally.record(opened.merge(other, force=force), run)
    _finish(opened.label, {key: value for key, value in tally.to_dict().items() if key != "skipped"}, json)


@gallery.command()
def recalibrate(
    file: File,
    source: Annotated[str | None, typer.Argument(metavar="MODEL", help="From `mien calibrate`, or `default`.")] = None,
    model: Annotated[str | None, typer.Option("--model", metavar="FILE", help="The same.")] = None,
    json: options.Json = False,
) -> None:
    """Take new probabilities and thresholds from a model of the same embedding."""
    if not (chosen := source or model) or (source and model):
        raise DataError("name one model to take the calibration from")
    with _open(file) as opened:
        opened.recalibrate(chosen)
        _finish(opened.label, {"people": opened.count()}, json)


@gallery.command()
def upgrade(
    file: File,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="FOLDER/person/photo, for every member.")],
    model: options.Model = None,
    drop_missing: Annotated[
        bool, typer.Option("--drop-missing", help="Remove the members who have no usable photo in FOLDER.")
    ] = False,
    detector: options.Detector = None,
    face: options.Face = "only",
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
    json: options.Json = False,
) -> None:
    """Enrol every member again from their photos, with another model.

    If a member has no usable photo, it lists them and changes nothing. Otherwise it upgrades everyone, and exits with
    2 if any photo failed or was refused.
    """
    from mien.bulk.enrolment import upgrade_files
    from mien.datasets.folder import read_people
    from mien.model.loading import load

    photos, chosen = read_people(folder), load(model, detector=detector, face=face)
    with _open(file) as opened:
        with running(jobs, scheduler) as run:
            tally, removed = upgrade_files(
                opened, photos, chosen, run, face=face, drop_missing=drop_missing, force=force
            )
        for name in removed:
            note(f"mien: {name} had no usable photo, and was removed")
        _finish(opened.label, {"upgraded": opened.count(), "removed": list(removed)} | tally.to_dict(), json)


def _open(file: str, model: str | None = None, detector: str | None = None) -> Gallery:
    from mien.gallery.gallery import Gallery

    return Gallery(file, model, create=False, detector=detector)


def _finish(label: str, outcome: dict[str, Any], json: bool) -> None:
    """As `bulk.finish`, but the JSON also holds the details, which the user has otherwise seen as messages."""
    if json:
        show_json({"output": label} | outcome)
    else:
        show(f"{label}: " + ", ".join(f"{count:,} {key}" for key, count in outcome.items() if isinstance(count, int)))
    if outcome.get("failed"):
        raise typer.Exit(FAILED)


def _template_row(each: TemplateDetails) -> str:
    fit = f"{each.fit.verdict}, score {each.fit.score:.1f}" if each.fit else ""
    remarks = filter(None, [not each.used and "not used", each.quality.fault and f"the face {each.quality.fault}"])
    date = (each.enrolled or "unknown")[:10]
    return f"{each.id:12}{date:12}{each.quality.width:<7.0f}{fit:21}{': '.join(map(str, remarks))}".rstrip()
