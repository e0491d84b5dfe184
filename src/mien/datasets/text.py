"""Read the text and XML files that describe collections, with errors that name file and line."""

import codecs
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree

from mien.errors import DataError

T = TypeVar("T")

MAX_BYTES = 500_000_000


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with its byte-order mark. Guessing any other encoding would garble names."""
    data = _read_bytes(path)
    try:
        return data.decode("utf-16" if data[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8 (CSV UTF-8)") from error


def parse_lines(path: Path, parse: Callable[[str], T], expected: str) -> list[T]:
    """`parse` applied to each line that isn't blank. It raises ValueError for a line it can't read."""
    parsed = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if line.strip():
                parsed.append(parse(line.strip()))
        except (ValueError, IndexError) as error:
            raise DataError(f"{path}, line {number}: expected {expected}, found {line[:80]!r}") from error
    return parsed


def read_xml(path: Path) -> ElementTree.Element:
    data = _read_bytes(path)
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{path}: not valid XML ({error})") from error


def first_existing(candidates: Iterable[Path]) -> Path | None:
    return next((path for path in candidates if path.exists()), None)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            data = b"" if (large := path.stat().st_size > MAX_BYTES) else stream.read(MAX_BYTES + 1)
    except OSError as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else error.strerror
        raise DataError(f"{path}: {cause}") from error
    if large or len(data) > MAX_BYTES:
        raise DataError(f"{path}: over the limit of {MAX_BYTES // 10**6} MB; split it")
    return data
