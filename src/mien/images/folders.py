"""Find the photos and clips in folders."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from mien._internal.files import PathLike
from mien.errors import DataError
from mien.images.formats import IMAGE_SUFFIXES, UNREADABLE_SUFFIXES, VIDEO_SUFFIXES

_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
# What operating systems, archivers and storage servers leave beside users' files. Most hold copies of deleted photos.
_JUNK = re.compile(
    r"""\._.* | \.ds_store | __macosx | network[ ]trash[ ]folder | temporary[ ]items      # macOS
    | thumbs\.db | desktop\.ini | recycle[dr] | system[ ]volume[ ]information | found\.\d{3} | dfsrprivate  # Windows
    | lost\+found | @gmt-[\d.-]+ | trashbox                                          # Linux, Samba, Buffalo
    | [\#@$~_]?recycle([ ._-]?bin)? | [\#@$~_](recently-)?(snapshots?|snapsht|trash)   # many makers
    | @(eadir|sharebin|sharesnap|tmp|__thumb|transcode|synologydrive.*)              # Synology, QNAP
    """,
    re.IGNORECASE | re.VERBOSE,
)


def find_photos(paths: PathLike | Iterable[PathLike]) -> Iterator[Path]:
    """The photos and clips under each folder, sorted, and each other path as it is.

    A named file is passed on even if it is missing, so that loading it reports the cause for that item. So is a
    photo in a format that mien can't read, unless a readable copy lies beside it, as cameras save RAW and JPEG.
    """
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if given == "":  # as a Path it would be the current folder
            raise DataError("a photo's file name is empty")
        if os.path.isdir(path := Path(given)):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            yield from _photos_among(walk(path))
        elif not _JUNK.fullmatch(path.name):
            yield path


def _photos_among(files: Iterable[Path]) -> Iterator[Path]:
    for _, group in groupby(files, lambda file: file.parent):
        neighbours = list(group)
        readable = {file.stem for file in neighbours if file.suffix.lower() in IMAGE_SUFFIXES}
        for file in neighbours:
            suffix = file.suffix.lower()
            if suffix in _SUFFIXES or (suffix in UNREADABLE_SUFFIXES and file.stem not in readable):
                yield file


def walk(root: Path) -> Iterator[Path]:
    """Every file under `root` that is neither hidden nor junk, sorted. Enters a linked folder once."""
    return _walk(root, set(root.resolve().parents))


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for path in children(folder):
        if path.is_dir():
            yield from _walk(path, seen)
        else:
            yield path


def children(folder: Path) -> Iterator[Path]:
    try:
        names = sorted(child.name for child in folder.iterdir())
    except OSError as error:
        raise DataError(f"{folder}: {error.strerror}") from error
    return (folder / name for name in names if not name.startswith(".") and not _JUNK.fullmatch(name))
