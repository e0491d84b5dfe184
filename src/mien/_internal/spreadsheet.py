"""Write CSV that spreadsheets open safely."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain

from mien._internal.files import Kind, PathLike, starts_with, writing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def table_kind(name: str, *headers: Sequence[str]) -> Kind:
    """Tables that start with exactly one of these `headers`. One to which a user has added a column is theirs."""
    lines = b"|".join(re.escape(",".join(header).encode()) for header in headers)
    return Kind(name, starts_with(codecs.BOM_UTF8 + b"(" + lines + b")\r\n"))


def write_table(
    path: PathLike,
    header: Sequence[str],
    rows: Iterable[Iterable[object]],
    *,
    kind: Kind | None = None,
    overwrite: bool = False,
) -> None:
    """Write a private CSV, a row at a time. None and NaN become empty cells. By default its `kind` is its header.

    The file starts with the byte-order mark that Excel needs to read UTF-8. Text that a spreadsheet
    would run as a formula gets a leading apostrophe.
    """
    with writing(path, kind or table_kind("a table that this command wrote", header), overwrite=overwrite) as stream:
        text = codecs.getwriter("utf-8-sig")(stream, "backslashreplace")
        csv.writer(text).writerows(map(_cell, row) for row in chain([header], rows))


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
