"""CSV as spreadsheets write it."""

import csv
import io
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mien._internal.files import PathLike
from mien.datasets.text import read_text
from mien.errors import DataError
from mien.names import person_name

_HEADER_LINES = 20  # room for a title, notes or Excel's "sep=;" above the header


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: tuple[str, ...]  # the columns asked for, as written
    error: str | None


@dataclass(frozen=True, slots=True)
class Pair:
    """One row of a list of pairs. Exactly one of `paths` and `error` is None."""

    a: str  # the cell as written
    b: str
    paths: tuple[Path, Path] | None
    error: str | None


def read_pairs(path: PathLike) -> list[Pair]:
    """The rows of a table with the columns `a` and `b`, whose paths are relative to the table."""
    folder = Path(path).parent
    pairs = []
    for row in read_rows(path, ("a", "b")):
        a, b = row.cells
        pairs.append(Pair(a, b, None if row.error else (locate(folder, a), locate(folder, b)), row.error))
    return pairs


def read_groups(path: PathLike) -> dict[str, str]:
    """Each person's group, from a table with the columns `person` and `group`."""
    groups: dict[str, str] = {}
    for row in read_rows(path, ("person", "group")):
        if row.error:
            raise DataError(row.error)
        person, group = map(person_name, row.cells)
        if groups.setdefault(person, group) != group:
            raise DataError(f"{path}, line {row.line}: {person!r} is in {groups[person]!r} and in {group!r}")
    return groups


def read_rows(path: PathLike, columns: Sequence[str]) -> list[Row]:
    """The named columns of each row that isn't blank. The delimiter is the one that yields the header."""
    lines = io.StringIO(read_text(Path(path)), newline="").readlines()
    start, delimiter, header = _find_header(path, lines, columns)
    positions = [header.index(column) for column in columns]
    width = max(index for index, title in enumerate(header) if title) + 1
    rows = []
    for line, cells in _records(path, lines, start + 1, delimiter):
        if not any(cell.strip() for cell in cells) or _titles(cells) == header:
            continue
        chosen = tuple(cells[index] if index < len(cells) else "" for index in positions)
        empty = [column for column, cell in zip(columns, chosen, strict=True) if not cell.strip()]
        error = None
        if any(cell.strip() for cell in cells[width:]):
            error = f"{path}, line {line}: more cells than headings; put quotes around text with {delimiter!r}"
        elif empty:
            error = f"{path}, line {line}: column {empty[0]} is empty"
        rows.append(Row(line, chosen, error))
    if not rows:
        raise DataError(f"{path}: has no rows below its header")
    return rows


def locate(folder: Path, text: str) -> Path:
    """The file that `text` means: it may have stray spaces, backslashes or another form of accents."""
    plain = text.strip().replace("\\", "/")
    spellings = [text, plain, unicodedata.normalize("NFC", plain), unicodedata.normalize("NFD", plain)]
    if len(set(spellings)) == 1:
        return folder / text
    # Path.exists raises on a name that is too long.
    return folder / next((name for name in spellings if os.path.exists(folder / name)), plain)  # noqa: PTH110


def _titles(cells: Iterable[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _find_header(path: PathLike, lines: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_HEADER_LINES]):
        for delimiter in ",;\t|":
            cells = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            header = _titles(next(cells))
            if set(columns) <= set(header):
                if twice := [column for column in columns if header.count(column) > 1]:
                    raise DataError(f"{path}, line {index + 1}: two columns are headed {twice[0]}")
                return index, delimiter, header
    found = f"it starts with {lines[0].strip()[:60]!r}" if lines else "it is empty"
    raise DataError(f"{path}: needs a header row with the columns {','.join(columns)}; {found}")


def _records(path: PathLike, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(islice(lines, start, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:  # after a stray quote there is no telling where rows begin
        raise DataError(f"{path}, line {line}: a quotation mark is unmatched or misplaced ({error})") from error
