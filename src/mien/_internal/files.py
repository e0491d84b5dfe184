"""The one rule for outputs: what they may replace, who can read them, and that they appear whole or not at all."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mien.errors import MienError

PathLike = str | os.PathLike[str]

_START_BYTES = 4096


@dataclass(frozen=True)
class Kind:
    """A kind of output. `recognises` tells whether an existing file is one, and may raise for a file that isn't."""

    name: str  # completes "is not ...", as in "a table from `mien compare`"
    recognises: Callable[[Path], bool]
    private: bool = True  # it holds templates, faces or people's names


def starts_with(pattern: bytes) -> Callable[[Path], bool]:
    """Recognise a file by a regular expression that matches its first bytes."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as stream:
            return bool(re.match(pattern, stream.read(_START_BYTES), re.DOTALL))

    return recognises


def check_writable(path: PathLike) -> None:
    """Fail now, rather than after long work, if no file can be made at `path`."""
    path = Path(path)
    if path.is_dir():
        raise MienError(f"{path}: is a folder; give a file name")
    if path.exists() and not path.is_file():
        raise MienError(f"{path}: is a device or a pipe; give a file name")
    if not path.parent.is_dir():
        raise MienError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise MienError(f"{path}: the folder {path.parent} is read-only")


def check_output(
    path: PathLike, kind: Kind, *, overwrite: bool = False, inputs: Iterable[PathLike | None] = ()
) -> None:
    """An output replaces an empty file or one of its own `kind`, any other with `overwrite`, and never an input."""
    check_writable(path := Path(path))
    if not path.exists():
        return
    if any(given and os.path.exists(given) and path.samefile(given) for given in inputs):  # noqa: PTH110 (can't raise)
        raise MienError(f"{path}: is also an input; give the output another name")
    if not (overwrite or path.stat().st_size == 0 or _is_of_kind(path, kind)):
        raise MienError(
            f"{path}: already exists, and is not {kind.name}; "
            "choose another name, or replace it with --overwrite (overwrite=True in Python)"
        )


@contextmanager
def writing(path: PathLike, kind: Kind, *, overwrite: bool = False) -> Iterator[IO[bytes]]:
    """Yield a seekable stream whose content becomes the file at `path` if the block succeeds.

    The stream's file has no name until it is complete, so the system frees it if the process is killed.
    """
    check_output(path, kind, overwrite=overwrite)
    target = Path(path).resolve()
    mode = 0o600 if kind.private else (target.stat().st_mode & 0o777 | 0o600) if target.exists() else 0o666
    # A link can't replace a file, so the finished one has this name for a moment. It is not hidden, on purpose.
    partial = target.with_name(f"{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with _unnamed_file(target.parent, mode) as stream:
            yield stream
            _flush_to_disk(stream)
            check_output(path, kind, overwrite=overwrite)  # a file may have appeared during a long job
            _give_name(stream, partial, mode)
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def create_private(path: PathLike) -> None:
    """Make an empty file that only its owner can read. Raises FileExistsError if there is one already."""
    Path(path).touch(0o600, exist_ok=False)
    if sys.platform == "win32":  # which ignores the mode; S-1-3-4 stands for the file's owner
        icacls = Path(os.environ["SYSTEMROOT"], "System32", "icacls.exe")
        command = [icacls, Path(path).resolve(), "/inheritance:r", "/grant:r", "*S-1-3-4:F"]
        subprocess.run(command, capture_output=True, check=False)  # fails on FAT, which has no permissions


def _is_of_kind(path: Path, kind: Kind) -> bool:
    try:
        return kind.recognises(path)
    except Exception:  # parsers raise nearly every built-in type on a file of another format
        return False


def _unnamed_file(folder: Path, mode: int) -> IO[bytes]:
    if sys.platform == "linux":
        with suppress(OSError):  # not on every file system
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, mode), "w+b")
    return tempfile.TemporaryFile(dir=folder)


def _give_name(stream: IO[bytes], path: Path, mode: int) -> None:
    """Linux can link a file that has no name. Elsewhere its content is copied."""
    if sys.platform == "linux":
        with suppress(OSError):  # `src_dir_fd` makes Python call linkat, which follows the link in /proc
            return os.link(f"/proc/self/fd/{stream.fileno()}", path, src_dir_fd=stream.fileno())
    if mode == 0o600:
        create_private(path)
    else:
        path.touch(mode, exist_ok=False)
    stream.seek(0)
    with path.open("r+b") as named:
        shutil.copyfileobj(stream, named)
        _flush_to_disk(named)


def _flush_to_disk(stream: IO[bytes]) -> None:
    stream.flush()
    os.fsync(stream.fileno())
