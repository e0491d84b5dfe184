"""`mien train`, `mien calibrate` and `mien train-landmarks`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from mien.cli import options
from mien.cli.output import complain, note, show, show_json
from mien.cli.progress import progress_bar
from mien.errors import NoGainError

NO_GAIN = 1
_COLUMNS = {
    "eer": ("EER", ".2%"),
    "log_loss": ("log loss", ".3f"),
    "far": ("at far", "g"),
    "false_accepts": ("false accepts", ".3%"),
    "true_accepts": ("true accepts", ".1%"),
}
_SEARCH_COLUMNS = {"members_named": ("members named", ".1%"), "strangers_named": ("strangers named", ".1%")}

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
    base: Annotated[
        str | None, Option("--from", metavar="default|FILE", help="Adapt this model. Best for tens of people.")
    ] = None,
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
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a model on your photos, or adapt one to them.

    Exits with 1, and writes nothing, if an adapted model does no better on held-out photos.
    """
    from mien.training import train as training

    with _refusals(json), progress_bar() as progress:
        model = training.train(
            folder,
            output,
            recipe=recipe,
            base=base,
            landmarks=landmarks,
            calibrate_on=calibrate_on or (),
            calibrate_on_crops=calibrate_on_crops or (),
            far=far,
            terms=terms or (),
            seed=seed,
            detector=detector,
            face=face,
            jobs=jobs,
            overwrite=overwrite,
            progress=progress,
            notify=note,
        )
    _report(model.info(), output, json)


def calibrate(
    folder: Folder,
    output: Output,
    model: options.Model = None,
    calibrate_on: options.CalibrateOn = None,
    calibrate_on_crops: options.CalibrateOnCrops = None,
    far: NeededFar = None,
    terms: Terms = None,
    seed: Seed = 0,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Refit a model's probabilities and thresholds to your photos. Its templates stay valid.

    Exits with 1, and writes nothing, if that does no better on held-out photos.
    """
    from mien.training import fitting

    with _refusals(json), progress_bar() as progress:
        fitted = fitting.calibrate(
            folder,
            output,
            model=model,
            calibrate_on=calibrate_on or (),
            calibrate_on_crops=calibrate_on_crops or (),
            far=far,
            terms=terms or (),
            seed=seed,
            detector=detector,
            face=face,
            jobs=jobs,
            overwrite=overwrite,
            progress=progress,
            notify=note,
        )
    _report(fitted.info(), output, json)


def train_landmarks(
    source: Annotated[
        Path, Argument(metavar="FOLDER_OR_XML", help="Photos with .pts files beside them, or dlib's XML file.")
    ],
    output: Output,
    scenes: Annotated[
        Path | None,
        Option(metavar="LIST", help="Photos and boxes in WIDER FACE's format, to learn what is not a face."),
    ] = None,
    feature: Annotated[str, Option(metavar="gradient|lbp", help="What is read around each point.")] = "gradient",
    terms: Terms = None,
    seed: Seed = 0,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a landmark locator on faces labelled with the 68 iBUG points."""
    from mien.training import landmarks

    with progress_bar() as progress:
        card = landmarks.train_landmarks(
            source,
            output,
            scenes=scenes,
            feature=feature,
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
        show(f"wrote {output}: landmarks learned from {card['faces']:,} faces")


@contextmanager
def _refusals(json: bool) -> Iterator[None]:
    try:
        yield
    except NoGainError as error:
        rows = {"before": error.before, "after": error.after}
        if json:
            show_json(rows | {"error": str(error)})
        else:
            show(*_table(rows))
        complain(error)
        raise Exit(NO_GAIN) from error


def _report(card: dict[str, Any], output: Path, json: bool) -> None:
    rows = {side: change[side] for change in card.get("changes", ()) for side in ("before", "after")}
    if json:
        show_json(card | rows)
    else:
        show(*_table(rows or card["figures"]), f"wrote {output}: embedding {card['fingerprints']['embedding']}")


def _table(rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    changed = "after" in rows and "members_named" in rows["after"]
    title, columns = ("held out", _SEARCH_COLUMNS | _COLUMNS) if changed else ("held-out people", _COLUMNS)
    width = max(map(len, (title, *rows)))
    yield "  ".join([title.ljust(width), *(label.rjust(7) for label, _ in columns.values())])
    for name, row in rows.items():
        cells = ((f"{row[key]:{form}}" if key in row else "-", label) for key, (label, form) in columns.items())
        yield "  ".join([name.ljust(width), *(cell.rjust(max(len(label), 7)) for cell, label in cells)])
