"""Tell whose photos are from where they lie."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from mien._internal.files import PathLike
from mien.errors import DataError
from mien.images.folders import children, find_photos
from mien.names import person_name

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
    if empty := [path.name for path in children(root) if path.name not in filled and path.is_dir()]:
        names = ", ".join(empty[:_NAMED_IN_A_NOTE]) + ", ..." * (len(empty) > _NAMED_IN_A_NOTE)
        logging.getLogger("mien").warning(
            "%s: left out %d folder(s) with no photo or clip: %s", root, len(empty), names
        )


def require_folder(path: PathLike) -> Path:
    path = Path(path)
    if not path.is_dir():
        raise DataError(f"{path}: {'is a file, not a folder' if path.exists() else 'no such folder'}")
    return path
