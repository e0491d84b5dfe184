"""`mien detect`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli import options
from mien.cli.output import FAILED, complain, show, show_json
from mien.cli.progress import progress_bar
from mien.errors import DataError, MienError, ModelError


def detect(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Photos, or folders of them.")],
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save marked copies in this folder. No file is replaced.")
    ] = None,
    model: options.Model = None,
    detector: options.Detector = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Find every face, with its box, landmarks, confidence and rotation.

    Prints JSON, or a summary on a terminal. Exits with 2 if any file could not be read, after reporting the rest.
    """
    from mien._internal.parallel import threaded
    from mien.cli.pictures import save_new
    from mien.datasets.folder import find_photos
    from mien.faces.drawing import draw_faces
    from mien.images import VIDEO_SUFFIXES, load_colour
    from mien.model.loading import load

    named = set(map(Path, images))
    paths = [path for path in find_photos(images) if path.suffix.lower() not in VIDEO_SUFFIXES or path in named]
    if not paths:
        raise DataError(f"{images[0]}: holds no photos")
    chosen = load(model, detector=detector)
    if draw:
        draw.mkdir(parents=True, exist_ok=True)

    def examine(path: Path) -> tuple[dict[str, Any], Any]:
        try:
            faces = chosen.detect(path)
            marked = draw_faces(load_colour(path), faces) if draw else None
        except ModelError:  # no fault of this file's
            raise
        except MienError as error:
            return {"path": str(path), "faces": [], "error": str(error)}, None
        return {"path": str(path), "faces": [face.to_dict() for face in faces]}, marked

    rows = []
    with progress_bar() as progress:
        # Full-size copies are large, and names are given out in the order of the photos.
        for row, marked in threaded(examine, paths, 1 if draw else jobs):
            if draw and marked:
                try:
                    row["drawn"] = str(save_new(marked, draw, Path(row["path"]).stem[:50]))
                except (MienError, OSError) as error:
                    row["error"] = f"{row['path']}: can't save its marked copy: {error}"
            if "error" in row:
                complain(row["error"])
            rows.append(row)
            progress("Finding faces", len(rows), len(paths))
    if json or not sys.stdout.isatty():
        show_json(rows)
    else:
        show(*(line for row in rows for line in _in_words(row)))
    if any("error" in row for row in rows):
        raise typer.Exit(FAILED)


def _in_words(row: dict[str, Any]) -> list[str]:
    if "error" in row and not row["faces"]:
        return []
    count = len(row["faces"])
    drawn = f", drawn in {row['drawn']}" if "drawn" in row else ""
    return [f"{row['path']}: {count or 'no'} face{'s' * (count > 1)}{drawn}"] + [
        "  x={:.0f} y={:.0f}, {:.0f}x{:.0f}, confidence {:.2f}".format(*face["box"], face["confidence"])
        + (f", turned {face['rotation']} degrees clockwise" if face["rotation"] else "")
        for face in row["faces"]
    ]
