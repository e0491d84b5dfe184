"""CSV as spreadsheets write it."""

import csv
import os
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath

from mien._internal.files import PathLike
from mien.datasets.text import NOT_UTF8, open_text
from mien.errors import DataError
from mien.names import person_name

_HEADER_LINES = 20  # room for a title, notes or Excel's "sep=;" above the header
_LONGEST_LINE = 10**6  # characters
_WORKBOOKS = ("PK\x03\x04", "\udcd0\udccf\x11")  # how .xlsx, .ods and .xls files start


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: tuple[str, ...]  # the columns asked for, as written
    error: str | None  # names the table and the line


@dataclass(frozen=True, slots=True)
class Pair:
    """One row of a list of pairs. Exactly one of `paths` and `error` is None."""

    a: str  # the cell as written
    b: str
    paths: tuple[str, str] | None
    error: str | None


class Pairs:
    """The rows of a table of pairs, in order. Each distinct cell is held once, and a row is two numbers."""

    def __init__(self, table: PathLike, rows: Iterable[Row]) -> None:
        numbers: dict[str, int] = {}
        self._cells, self._errors = array("I"), {}
        for index, row in enumerate(rows):
            self._cells.extend([numbers.setdefault(cell, len(numbers)) for cell in row.cells])
            if row.error:
                self._errors[index] = row.error
        self._texts = list(numbers)
        folder = Path(table).parent
        self._paths = [str(locate(folder, text)) for text in self._texts]
        self._foreign = {
            number for number, text in enumerate(self._texts) if _is_on_a_windows_drive(text, self._paths[number])
        }

    def __len__(self) -> int:
        return len(self._cells) // 2

    def __iter__(self) -> Iterator[Pair]:
        cells = iter(self._cells)
        for index, (a, b) in enumerate(zip(cells, cells, strict=True)):
            error = self._errors.get(index)
            if not error and (a in self._foreign or b in self._foreign):
                text = self._texts[a if a in self._foreign else b]
                error = f"{text}: is a Windows path, and this is not Windows; give paths relative to the table"
            yield Pair(self._texts[a], self._texts[b], None if error else (self._paths[a], self._paths[b]), error)


def read_pairs(path: PathLike) -> Pairs:
    """The rows of a table with the columns `a` and `b`, whose paths are relative to the table."""
    return Pairs(path, read_rows(path, ("a", "b")))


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


def read_rows(path: PathLike, columns: Sequence[str]) -> Iterator[Row]:
    """The named columns of each row that isn't blank, one at a time. The delimiter is the one that fits the header."""
    with open_text(Path(path)) as stream:
        lines = iter(partial(stream.readline, _LONGEST_LINE), "")
        start, delimiter, header = _find_header(path, lines, columns)
        positions = [header.index(column) for column in columns]
        width = max(index for index, title in enumerate(header) if title) + 1
        empty = True
        for line, cells in _records(path, lines, start, delimiter):
            titles = _titles(cells)
            if not any(titles) or titles == header:
                continue
            chosen = tuple([cells[index] if index < len(cells) else "" for index in positions])
            if any(titles[width:]):
                fault: str | None = f"more cells than headings; put quotes around text with {delimiter!r}"
            else:
                fault = _fault(columns, chosen)
            empty = False
            yield Row(line, chosen, fault and f"{path}, line {line}: {fault}")
    if empty:
        raise DataError(f"{path}: has no rows below its header")


def locate(folder: Path, text: str) -> Path:
    """The file that `text` means: it may have stray or no-break spaces, backslashes or another form of accents."""
    plain = text.strip().replace("\\", "/")
    spellings = [text, plain, unicodedata.normalize("NFC", plain), unicodedata.normalize("NFD", plain)]
    spellings.append(plain.replace("\N{NO-BREAK SPACE}", " "))
    if len(set(spellings)) == 1:
        return folder / text
    # Path.exists raises on a name that is too long.
    return folder / next((name for name in spellings if os.path.exists(folder / name)), plain)  # noqa: PTH110


def _is_on_a_windows_drive(text: str, located: str) -> bool:
    """Whether `text` starts with a drive or a share that means nothing on this system."""
    suspect = os.name != "nt" and (":" in text or "\\\\" in text)
    return suspect and PureWindowsPath(text.strip()).is_absolute() and not os.path.exists(located)  # noqa: PTH110


def _fault(columns: Sequence[str], cells: Sequence[str]) -> str | None:
    for column, cell in zip(columns, cells, strict=True):
        if not cell.strip():
            return f"column {column} is empty"
        if not cell.isascii() and NOT_UTF8.search(cell):
            return f"column {column} is not UTF-8 text; save the table as CSV UTF-8"
    return None


def _titles(cells: Iterable[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _find_header(path: PathLike, lines: Iterator[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """Read `lines` up to the header. Returns its line number, the delimiter and the titles."""
    first = ""
    for number, line in enumerate(islice(lines, _HEADER_LINES), 1):
        first = first or line
        for delimiter in ",;\t|":
            cells = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            header = _titles(next(cells))
            if set(columns) <= set(header):
                if twice := [column for column in columns if header.count(column) > 1]:
                    raise DataError(f"{path}, line {number}: two columns are headed {twice[0]}")
                return number, delimiter, header
    if first.startswith(_WORKBOOKS):
        raise DataError(f"{path}: is a spreadsheet's own file or an archive; save the table as CSV UTF-8")
    found = f"it starts with {first.strip()[:60]!r}" if first else "it is empty"
    raise DataError(f"{path}: needs a header row with the columns {','.join(columns)}; {found}")


def _records(path: PathLike, lines: Iterator[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each record after line `start`, with the number of its first line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:  # after a stray quote there is no telling where rows begin
        cause = "a quotation mark is unmatched or misplaced, or a cell is too long"
        raise DataError(f"{path}, line {line}: {cause} ({error})") from error
