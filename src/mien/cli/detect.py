"""`mien detect`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli import options
from mien.cli.output import complain, show_result
from mien.cli.progress import progress_bar
from mien.errors import MienError, ModelError


def detect(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Photos, clips, or folders of them.")],
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save marked copies in this folder. No file is replaced.")
    ] = None,
    model: options.Model = None,
    detector: options.Detector = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Find every face, with its box, landmarks, confidence and rotation. A clip gives each appearance.

    Prints JSON, or a summary on a terminal. Exits with 2 if any file could not be read, after reporting the rest.
    """
    from mien._internal.parallel import silent, threaded
    from mien.bulk.sightings import Files, sight_clip
    from mien.cli.pictures import save_new
    from mien.collection.marking import stem_of, with_landmarks
    from mien.faces.drawing import draw_faces
    from mien.images import load_colour
    from mien.model.loading import load
    from mien.video import is_video

    files, chosen = Files(images), load(model, detector=detector)
    if draw:
        draw.mkdir(parents=True, exist_ok=True)

    def examine(path: str) -> tuple[dict[str, Any], Iterable[tuple[str, Any]]]:
        try:
            if is_video(path):
                seen = sight_clip(chosen, path, path, files.threads(jobs), progress if files.count == 1 else silent)
                found = [each.template.face.to_dict() | each.times() for each in seen if each.template.face]
                return {"path": path, "faces": found}, with_landmarks(seen) if draw and seen else []
            faces = chosen.detect(path)
            marked = [(stem_of(path), draw_faces(load_colour(path), faces))] if draw else []
        except ModelError:  # no fault of this file's
            raise
        except MienError as error:
            return {"path": path, "faces": [], "error": str(error)}, []
        return {"path": path, "faces": [face.to_dict() for face in faces]}, marked

    rows = []
    with progress_bar() as progress:
        # Full-size copies are large, and names are given out in the order of the photos.
        for row, marked in threaded(examine, files, 1 if draw else jobs):
            try:
                if drawn := [save_new(picture, draw, stem) for stem, picture in marked if draw]:
                    row["drawn"] = str(drawn[0])
            except (MienError, OSError) as error:
                row["error"] = f"{row['path']}: can't save its marked copy: {error}"
            if "error" in row:
                complain(row["error"])
            rows.append(row)
            progress("Finding faces", len(rows), files.count)
    lines = (line for row in rows for line in _in_words(row))
    show_result(rows, lines, json, failed=any("error" in row for row in rows))


def _in_words(row: dict[str, Any]) -> list[str]:
    from mien.model.result import box_in_words

    if "error" in row and not row["faces"]:
        return []
    count = len(row["faces"])
    drawn = f", drawn in {row['drawn']}" if "drawn" in row else ""
    return [f"{row['path']}: {count or 'no'} face{'s' * (count > 1)}{drawn}"] + [
        f"  {box_in_words(face['box'])}, confidence {face['confidence']:.2f}"
        + (f", turned {face['rotation']} degrees clockwise" if face["rotation"] else "")
        + (f", from {face['start']:.1f} to {face['end']:.1f} s" if "start" in face else "")
        for face in row["faces"]
    ]
