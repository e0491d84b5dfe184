"""`mien train-detector`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mien.cli import options
from mien.cli.output import note, show, show_json
from mien.cli.progress import progress_bar
from mien.cli.training import Output, Seed, Terms


def train_detector(
    scenes: Annotated[
        Path, Argument(metavar="LIST", help="Photos and the box of every face in them, in WIDER FACE's format.")
    ],
    output: Output,
    portraits: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="More faces: photos of one each, unlabelled. Repeatable.")
    ] = None,
    labeller: Annotated[
        str, Option(metavar="yunet|FILE.onnx", help="Boxes the portraits, and gives each face's tilt.")
    ] = "yunet",
    effort: Annotated[float, Option(metavar="X", help="Scales the examples and steps, so time and memory.")] = 1.0,
    terms: Terms = None,
    seed: Seed = 0,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a face detector like the bundled one. Use it with --detector FILE.mien."""
    from mien.training import detector

    with progress_bar() as progress:
        card = detector.train_detector(
            scenes,
            output,
            portraits=portraits or (),
            labeller=labeller,
            effort=effort,
            terms=terms or (),
            seed=seed,
            jobs=jobs,
            overwrite=overwrite,
            progress=progress,
            notify=note,
        )
    if json:
        show_json(card)
    else:
        show(f"wrote {output}: a detector learned from {card['scenes']['faces'] + card['portraits']['faces']:,} faces")
