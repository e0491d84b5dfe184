"""Read the text and XML files that describe collections, with errors that name file and line."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar
from xml.etree import ElementTree

from mien.errors import DataError

T = TypeVar("T")

MAX_BYTES = 500_000_000
NOT_UTF8 = re.compile("[\udc80-\udcff]")


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """UTF-8, or UTF-16 with its byte-order mark. Guessing any other encoding would garble names.

    Bytes that are not UTF-8 pass as surrogates, which `NOT_UTF8` finds, so that they matter only in text that is used.
    """
    with _open(path) as stream:
        encoding = "utf-16" if stream.peek(2)[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig"
        try:
            with io.TextIOWrapper(stream, encoding, "surrogateescape", newline="") as text:
                yield text
        except UnicodeDecodeError as error:
            raise DataError(f"{path}: its UTF-16 text is damaged or cut short") from error


def read_text(path: Path) -> str:
    with open_text(path) as stream:
        text = stream.read(MAX_BYTES)
    if found := NOT_UTF8.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise DataError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8")
    return text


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
    with _open(path) as stream:
        data = stream.read(MAX_BYTES)
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{path}: not valid XML ({error})") from error


def first_existing(candidates: Iterable[Path]) -> Path | None:
    return next((path for path in candidates if path.exists()), None)


@contextmanager
def _open(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as stream:
            if path.stat().st_size > MAX_BYTES:
                raise DataError(f"{path}: over the limit of {MAX_BYTES // 10**6} MB; split it")
            yield stream
    except OSError as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else error.strerror
        raise DataError(f"{path}: {cause}") from error
