"""Find photos in folders, and tell whose they are from where they lie."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mien._internal.files import PathLike
from mien.errors import DataError
from mien.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from mien.names import person_name

_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_JUNK = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "lost+found"}
_MULTI_PIE = re.compile(r"\d{3}_0[1-4]_\d\d_\d{3}_\d\d")  # person, session, recording, camera, lighting


@dataclass(frozen=True)
class Collection:
    """`paths[i]` shows `people[i]`."""

    paths: tuple[Path, ...]
    people: tuple[str, ...]
    unassigned: tuple[Path, ...] = ()  # photos that lie in nobody's folder; tell the user


def find_photos(paths: PathLike | Iterable[PathLike]) -> Iterator[Path]:
    """The photos and clips under each folder, sorted, and each other path as it is.

    A named file is passed on even if it is missing, so that loading it reports the cause for that item.
    """
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if given == "":  # as a Path it would be the current folder
            raise DataError("a photo's file name is empty")
        if os.path.isdir(path := Path(given)):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            yield from (file for file in walk(path) if file.suffix.lower() in _SUFFIXES)
        elif not _is_junk(path.name):
            yield path


def read_people(root: PathLike) -> Collection:
    """Read `root/person/**/photo`, or any tree whose files are all named as Multi-PIE's are."""
    root = require_folder(root)
    photos = tuple(find_photos(root))
    if not photos:
        raise DataError(f"{root}: holds no photos; expected {root / 'PERSON' / 'photo.jpg'}")
    if all(_MULTI_PIE.fullmatch(photo.stem) for photo in photos):
        return Collection(photos, tuple(photo.stem[:3] for photo in photos))
    depth = len(root.parts)
    paths = tuple(photo for photo in photos if len(photo.parts) > depth + 1)
    if not paths:
        raise DataError(f"{root}: needs a folder for each person, as in {root / 'PERSON' / photos[0].name}")
    people = tuple(person_name(path.parts[depth]) for path in paths)
    return Collection(paths, people, tuple(photo for photo in photos if len(photo.parts) == depth + 1))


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
    try:
        names = sorted(child.name for child in folder.iterdir())
    except OSError as error:
        raise DataError(f"{folder}: {error.strerror}") from error
    for name in names:
        if name.startswith(".") or _is_junk(name):
            continue
        if (path := folder / name).is_dir():
            yield from _walk(path, seen)
        else:
            yield path


def _is_junk(name: str) -> bool:
    return name.startswith("._") or name.lower() in _JUNK
