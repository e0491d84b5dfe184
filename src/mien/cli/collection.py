"""`mien cluster`, `mien find` and `mien audit`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import options
from mien.cli.bulk import FaceOrAll, Scheduler, place_in_words, running
from mien.cli.output import show_result
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.collection.auditing import Audit
    from mien.collection.clustering import Clusters

Paths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Photos, clips, folders of them, or files from `mien embed`.")
]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a page that shows the faces.")]

_GROUPS_SHOWN = 30


def cluster(
    paths: Paths,
    output: options.Table = None,
    report: Report = None,
    links: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Make this folder, with links for each person, for `enroll`.")
    ] = None,
    model: options.Model = None,
    detector: options.Detector = None,
    face: FaceOrAll = "all",
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Group faces by person. No photo is moved or changed.

    Prints JSON, or a summary on a terminal. Exits with 2 if any file could not be read, after grouping the rest.
    """
    from mien._internal.files import check_output
    from mien.collection import clustering, reports
    from mien.collection.links import check_folder
    from mien.model.loading import load

    outputs = [path.resolve() for path in (output, report, links) if path]
    if len(set(outputs)) < len(outputs):
        raise MienError("the table, the report and the links each need a name of their own")
    for path, kind in ((output, clustering.TABLE), (report, reports.KINDS["cluster"])):
        if path:
            check_output(path, kind, overwrite=overwrite, inputs=paths)
    if links:
        check_folder(links)
    errors: list[str] = []
    with running(jobs, scheduler, errors) as run:
        found = clustering.cluster(paths, model=load(model, detector=detector), face=face, run=run)
        if output:
            found.write_table(output, overwrite=overwrite)
        if report:
            found.write_report(report, run, overwrite=overwrite)
        if links:
            found.write_links(links, run)
    show_result(found.rows(), _groups_in_words(found), json, failed=bool(errors))


def find(
    photo: Annotated[str, typer.Argument(metavar="PHOTO", help="The person: a photo, a clip, or a folder of photos.")],
    paths: Paths,
    output: options.Table = None,
    everything: Annotated[bool, typer.Option("--all", help="List every face, not only the likely ones.")] = False,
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
    """List where the person in PHOTO appears, best first.

    Prints JSON, or a summary on a terminal. Exits with 2 if any file could not be read, after searching the rest.
    """
    from mien._internal.files import check_output
    from mien.collection import finding
    from mien.model.loading import load

    if output:
        check_output(output, finding.TABLE, overwrite=overwrite, inputs=[photo, *paths])
    chosen = load(model, detector=detector, face=face)
    errors: list[str] = []
    with running(jobs, scheduler, errors) as run:
        found = finding.find(photo, paths, model=chosen, far=far, frr=frr, everything=everything, run=run)
    if output:
        found.write_table(output, overwrite=overwrite)
    rows = found.rows()
    lines = [f"{row['verdict']:10}{min(row['probability'], 0.9999):.4f}  {place_in_words(row)}" for row in rows]
    show_result(rows, lines or [f"no match among {len(found.contents.sightings):,} faces"], json, failed=bool(errors))


def audit(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="FOLDER/person/photo.")],
    report: Report = None,
    model: options.Model = None,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Name the misfiled photos, people under two names, and duplicates. No photo is moved or changed.

    Prints JSON, or a summary on a terminal. Exits with 2 if any file could not be read, else with 0, whatever it finds.
    """
    from mien._internal.files import check_output
    from mien.collection import auditing, reports
    from mien.model.loading import load

    if report:
        check_output(report, reports.KINDS["audit"], overwrite=overwrite)
    errors: list[str] = []
    with running(jobs, scheduler, errors) as run:
        found = auditing.audit(folder, model=load(model, detector=detector, face=face), run=run)
        if report:
            found.write_report(report, run, overwrite=overwrite)
    show_result(found.to_dict(), _audit_in_words(found), json, failed=bool(errors))


def _groups_in_words(found: Clusters) -> Iterator[str]:
    groups = found.groups()
    poor = groups.pop(None, [])
    several = {person: faces for person, faces in groups.items() if len(faces) > 1}
    for person, faces in islice(several.items(), _GROUPS_SHOWN):
        yield f"person {person}: {len(faces):,} faces, as in {place_in_words(faces[0].to_dict())}"
    yield (
        f"{len(found.people):,} faces: {len(several):,} people seen more than once, "
        f"{len(groups) - len(several):,} seen once, {len(poor):,} too poor to place; "
        f"{len(found.contents.faceless):,} files without a face"
    )


def _audit_in_words(found: Audit) -> Iterator[str]:
    for each in found.misfiled:
        yield f"misfiled: {each.face.path} is " + (f"likely {each.likely}" if each.likely else f"unlike {each.person}")
    yield from (f"one person: {a} and {b}" for a, b in found.same_person)
    yield from (f"duplicates: {', '.join(paths)}" for paths in found.duplicates)
    yield from (f"not checked: {path}: {reason}" for path, reason in found.unchecked.items())
    yield (
        f"{len(found.people):,} people: {len(found.misfiled):,} misfiled photos, "
        f"{len(found.same_person):,} people under two names, {len(found.duplicates):,} sets of duplicates"
    )
