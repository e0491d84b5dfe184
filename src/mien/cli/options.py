"""Options that several commands share. The default of each is None, but for the two switches and `Face`."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output file even if this command didn't write it.")]
Table = Annotated[Path | None, Option("--output", "-o", metavar="OUT.csv", help="Write a table too.")]
Model = Annotated[str | None, Option("--model", metavar="FILE", help="A model file. [default: the bundled model]")]
Detector = Annotated[
    str | None,
    Option(
        "--detector",
        metavar="cascade|yunet|none|FILE",
        help="How to find faces. `none` takes the whole image as the face's box. [default: cascade]",
    ),
]
Face = Annotated[
    str,
    Option("--face", metavar="largest|centre|only", help="Which of several faces to use. `only` refuses several."),
]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Threads to use. [default: all cores]")]
Far = Annotated[
    float | None, Option("--far", metavar="RATE", help="The false-accept rate that `same` keeps to. [default: 0.001]")
]
Frr = Annotated[
    float | None,
    Option("--frr", metavar="RATE", help="The false-reject rate that `different` keeps to. [default: 0.01]"),
]
CalibrateOn = Annotated[
    list[str] | None,
    Option(
        "--calibrate-on",
        metavar="FOLDER",
        help="Another camera's people, to set thresholds by. Repeatable.",
    ),
]
CalibrateOnCrops = Annotated[
    list[str] | None,
    Option("--calibrate-on-crops", metavar="FOLDER", help="The same, for faces cropped too tight for a detector."),
]
