"""`mien identify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli import options
from mien.cli.bulk import FaceOrAll, Scheduler, place_in_words, running
from mien.cli.gallery import File, Images, Model
from mien.cli.output import show_result
from mien.errors import MienError


def identify(
    file: File,
    images: Images,
    far: Annotated[
        float | None, typer.Option(metavar="RATE", help="The share of strangers who may get a name. [default: 0.01]")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="How many candidates to list.")] = 5,
    output: options.Table = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save copies with names in this folder. No file is replaced.")
    ] = None,
    model: Model = None,
    detector: options.Detector = None,
    face: FaceOrAll = "largest",
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Name the member in each photo or clip, or nobody. With --face all, do so for every face.

    Prints JSON, or a summary on a terminal. Exits with 2 if any file failed, else with 0, for strangers too.
    """
    from mien._internal.files import check_output
    from mien.bulk.identification import TABLE, identify_files
    from mien.cli.pictures import save_new
    from mien.collection.marking import marked
    from mien.gallery.gallery import Gallery

    if output:
        check_output(output, TABLE, overwrite=overwrite, inputs=[file, *images])
    errors: list[str] = []
    with Gallery(file, model, create=False, detector=detector) as opened, running(jobs, scheduler, errors) as run:
        if draw:
            draw.mkdir(parents=True, exist_ok=True)
        found = identify_files(opened, images, run, far=far, top=top, face=face)
        if output and len(errors) < len(found.files):  # a mistyped path must not cost the last table
            found.write_table(output, overwrite=overwrite)
        for done, (path, answers) in enumerate(found.files, 1):
            if draw and not isinstance(answers, str):
                try:
                    for stem, picture in marked({each: answer.name for each, answer in answers}):
                        save_new(picture, draw, stem)
                except (MienError, OSError) as error:
                    run.on_error(f"{path}: can't save its marked copy: {error}")
                run.progress("Drawing", done, len(found.files))
    rows = found.rows()
    lines = (_in_words(row, found.every_face) for row in rows if "error" not in row)
    show_result(rows, lines, json, failed=bool(errors))


def _in_words(row: dict[str, Any], with_place: bool) -> str:
    answer = row["name"] or f"nobody: {row['reason']}; {row['advice']}"
    note = f" ({row['note']})" if row["name"] and "note" in row else ""
    return f"{place_in_words(row) if with_place else row['path']}: {answer}{note}"
