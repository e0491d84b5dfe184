"""`mien train`, `mien calibrate` and `mien train-landmarks`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mien.cli import options
from mien.cli.output import note, show, show_json
from mien.cli.progress import progress_bar

Folder = Annotated[Path, Argument(metavar="FOLDER", help="Photos, laid out as FOLDER/person/photo.jpg.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .mien file to write.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same seed and photos give the same model.")]
Terms = Annotated[
    list[str] | None, Option("--terms", metavar="TEXT", help="The photos' terms of use, for the card. Repeatable.")
]
NeededFar = Annotated[
    float | None, Option("--far", metavar="RATE", help="A false-accept rate that the model must support.")
]


def train(
    folder: Folder,
    output: Output,
    recipe: Annotated[str | None, Option(metavar="NAME", help="What to learn. [default: default]")] = None,
    landmarks: Annotated[
        Path | None, Option(metavar="FILE", help="A file from train-landmarks. [default: the bundled landmarks]")
    ] = None,
    calibrate_on: options.CalibrateOn = None,
    calibrate_on_crops: options.CalibrateOnCrops = None,
    far: NeededFar = None,
    terms: Terms = None,
    seed: Seed = 0,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Train a model on your photos."""
    from mien.workshop import training

    with progress_bar() as progress:
        model = training.train(
            folder,
            output,
            recipe=recipe,
            landmarks=landmarks,
            calibrate_on=calibrate_on or (),
            calibrate_on_crops=calibrate_on_crops or (),
            far=far,
            terms=terms or (),
            seed=seed,
            detector=detector,
            face=face,
            jobs=jobs,
            progress=progress,
            notify=note,
        )
    _report(model.info(), output, json)


def train_landmarks(
    source: Annotated[
        Path, Argument(metavar="FOLDER_OR_XML", help="Photos with .pts files beside them, or dlib's XML file.")
    ],
    output: Output,
    feature: Annotated[str, Option(metavar="gradient|lbp", help="What is read around each point.")] = "gradient",
    terms: Terms = None,
    seed: Seed = 0,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Train a landmark locator on faces labelled with the 68 iBUG points."""
    from mien.workshop import landmarks

    with progress_bar() as progress:
        card = landmarks.train_landmarks(
            source, output, feature=feature, terms=terms or (), seed=seed, jobs=jobs, progress=progress, notify=note
        )
    if json:
        show_json(card)
    else:
        show(f"wrote {output}: landmarks learned from {card['faces']:,} faces")


def _report(card: dict[str, Any], output: Path, json: bool) -> None:
    if json:
        show_json(card)
    else:
        show(*_table(card["figures"]), f"wrote {output}: embedding {card['fingerprints']['embedding']}")


def _table(rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    columns = {"eer": "EER", "far": "at far", "false_accepts": "false accepts", "true_accepts": "true accepts"}
    title = "held-out people"
    width = max(map(len, (title, *rows)))
    yield f"{title:{width}}" + "".join(f"{label:>15}" for label in columns.values())
    for name, row in rows.items():
        yield f"{name:{width}}" + "".join(f"{row[key]:15.2%}" if key in row else f"{'-':>15}" for key in columns)
