"""Digests of mien's own files, so that nothing cached outlives the code that made it."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Every start pays for this, and parsing the files with `ast` is far slower. A test holds the two to the same result.
_IMPORT = re.compile(rb"\n *(?:from mien([\w.]*) import (\([^)]*\)|.*)|import mien([\w.]*))")


@cache
def package_digest() -> str:
    """Of every file in the package, bundled weights included."""
    return _digest(file for file in _PACKAGE.rglob("*") if file.is_file() and file.parent.name != "__pycache__")


@cache
def imports_digest(source: str) -> str:
    """Of the modules of mien that the file `source` imports, directly or through others."""
    return _digest(imported_by(Path(source)))


def imported_by(source: Path) -> set[Path]:
    found: set[Path] = set()
    waiting = [source] if source.is_file() else []
    while waiting:
        new = _direct_imports(waiting.pop()) - found
        found |= new
        waiting += new
    return found


@cache
def _direct_imports(source: Path) -> frozenset[Path]:
    files = []
    for origin, names, plain in _IMPORT.findall(b"\n" + source.read_bytes()):
        module = _PACKAGE.joinpath(*(origin or plain).decode().split("."))
        if module.is_dir():  # each name is then a module, or comes from `__init__`
            files += [module / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names.decode()))]
        else:
            files.append(module.with_suffix(".py"))
    return frozenset(file for file in files if file.is_file())


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(_content_digest, sorted(files)))).hexdigest()


@cache
def _content_digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()
