"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.errors import MienError

PathLike = str | os.PathLike[str]

_SQLITE = b"SQLite format 3\0"


def check_writable(path: PathLike) -> None:
    """Fail now, rather than after long work, if `path` can't be written."""
    path = Path(path)
    if path.is_dir():
        raise MienError(f"{path}: is a folder; give a file name")
    if not path.parent.is_dir():
        raise MienError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise MienError(f"{path}: the folder {path.parent} is read-only")


def check_output(path: PathLike) -> None:
    """`check_writable`, and refuse to put a table or a model in the place of a gallery, which may be the only copy."""
    check_writable(path)
    if Path(path).is_file():
        with Path(path).open("rb") as stream:
            if stream.read(len(_SQLITE)) == _SQLITE:
                raise MienError(f"{path}: is a gallery or another database; write to another file")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        # A file that the user has made private stays private.
        temporary.touch(target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
