"""Write CSV that spreadsheets open safely."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain

from mien._internal.files import PathLike, replacing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV whole or not at all, a row at a time. None and NaN become empty cells.

    The file starts with the byte-order mark that Excel needs to read UTF-8. Text that a spreadsheet
    would run as a formula gets a leading apostrophe.
    """
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream,
    ):
        csv.writer(stream).writerows(map(_cell, row) for row in chain([header], rows))


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
