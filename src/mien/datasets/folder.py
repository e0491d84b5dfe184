"""Find photos in folders, and tell whose they are from where they lie."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from mien._internal.files import PathLike
from mien.errors import DataError
from mien.images import IMAGE_SUFFIXES, UNREADABLE_SUFFIXES, VIDEO_SUFFIXES
from mien.names import person_name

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
# Person, session, recording, camera and lighting; or the one high-resolution photo of a person in a session.
_MULTI_PIE = re.compile(r"(.*/)?\d{3}_0[1-4]_\d\d_\d{3}_\d\d\.\w+|(.*/)?highres/(\d{3})/\3_0[1-4]\.\w+")
_MULTI_PIE_FOLDER = re.compile(r"session0[1-4]|multiview|highres")
_NAMED_IN_A_NOTE = 20


@dataclass(frozen=True)
class Collection:
    """`paths[i]` shows `people[i]`."""

    paths: tuple[Path, ...]
    people: tuple[str, ...]
    unassigned: tuple[Path, ...] = ()  # photos that lie in nobody's folder; tell the user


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


def read_people(root: PathLike) -> Collection:
    """Read `root/person/**/photo`, or a tree whose files are named as Multi-PIE's are."""
    root = require_folder(root)
    photos = tuple(find_photos(root))
    if not photos:
        raise DataError(f"{root}: holds no photos; expected {root / 'PERSON' / 'photo.jpg'}")
    depth = len(root.parts)
    if multi_pie := _read_multi_pie(photos, depth):
        return multi_pie
    paths = tuple(photo for photo in photos if len(photo.parts) > depth + 1)
    if not paths:
        raise DataError(f"{root}: needs a folder for each person, as in {root / 'PERSON' / photos[0].name}")
    people = tuple(person_name(path.parts[depth]) for path in paths)
    _tell_of_empty_folders(root, {path.parts[depth] for path in paths})
    return Collection(paths, people, tuple(photo for photo in photos if len(photo.parts) == depth + 1))


def _read_multi_pie(photos: tuple[Path, ...], depth: int) -> Collection | None:
    """None unless all photos have Multi-PIE's names, or some have and lie in its folders."""
    named = {photo: photo.name[:3] for photo in photos if _MULTI_PIE.fullmatch(photo.as_posix())}
    in_its_folders = any(_MULTI_PIE_FOLDER.fullmatch(part) for photo in named for part in photo.parts[depth:-1])
    if len(named) < len(photos) and not in_its_folders:
        return None
    return Collection(tuple(named), tuple(named.values()), tuple(photo for photo in photos if photo not in named))


def _tell_of_empty_folders(root: Path, filled: set[str]) -> None:
    if empty := [path.name for path in _children(root) if path.name not in filled and path.is_dir()]:
        names = ", ".join(empty[:_NAMED_IN_A_NOTE]) + ", ..." * (len(empty) > _NAMED_IN_A_NOTE)
        logging.getLogger("mien").warning(
            "%s: left out %d folder(s) with no photo or clip: %s", root, len(empty), names
        )


def _photos_among(files: Iterable[Path]) -> Iterator[Path]:
    for _, group in groupby(files, lambda file: file.parent):
        neighbours = list(group)
        readable = {file.stem for file in neighbours if file.suffix.lower() in IMAGE_SUFFIXES}
        for file in neighbours:
            suffix = file.suffix.lower()
            if suffix in _SUFFIXES or (suffix in UNREADABLE_SUFFIXES and file.stem not in readable):
                yield file


def require_folder(path: PathLike) -> Path:
    path = Path(path)
    if not path.is_dir():
        raise DataError(f"{path}: {'is a file, not a folder' if path.exists() else 'no such folder'}")
    return path


def walk(root: Path) -> Iterator[Path]:
    """Every file under `root` that is neither hidden nor junk, sorted. Enters a linked folder once."""
    return _walk(root, set(root.resolve().parents))


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for path in _children(folder):
        if path.is_dir():
            yield from _walk(path, seen)
        else:
            yield path


def _children(folder: Path) -> Iterator[Path]:
    try:
        names = sorted(child.name for child in folder.iterdir())
    except OSError as error:
        raise DataError(f"{folder}: {error.strerror}") from error
    return (folder / name for name in names if not name.startswith(".") and not _JUNK.fullmatch(name))
