"""What callers may pass as one person: a photo, clip, open file, folder or list. This sorts them out and names them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from mien.errors import DataError, MienError
from mien.faces.aligned import CHIP
from mien.faces.finder import Face
from mien.images import MAX_SIDE, Photo, Source, load_image, read_if_open
from mien.images.folders import find_photos
from mien.model.template import Template
from mien.video import is_video

Input = Source | IO[bytes] | Photo
Photos = Input | Template | Sequence[Input | Template]
"""One photo or clip, or a list or folder of them that all show one person. Templates pass through."""

MAX_POOLED = 1000
_FULL_DETAIL = 2 * CHIP.eye_distance  # pixels across a face in its aligned crop
FINER_SIDE = 2 * MAX_SIDE


@dataclass(frozen=True, eq=False)
class Decoded(Photo):
    """A photo that is used several times, with the `source` from which a small face can still be read finer."""

    source: Any = None

    @classmethod
    def of(cls, source: Any, name: str | None) -> Photo:
        return source if isinstance(source, Photo) else cls(**vars(load_image(source, name)), source=source)


def prepared(a: Photos, b: Photos, names: tuple[str | None, str | None]) -> list[tuple[Any, str | None]]:
    """Each side of a comparison in a form that can be read again, and its name. A single photo is decoded."""
    sides = []
    for photos, given, place in zip((a, b), names, ("the first image", "the second image"), strict=True):
        side, name = gathered(photos, given or unless_named(photos, place))
        if isinstance(side, list):
            side = [_rereadable(each) for each in side]
        elif not (isinstance(side, Template) or is_video(side)):
            side = Decoded.of(side, name)
        sides.append((side, name))
    return sides


def _rereadable(source: Any) -> Any:
    return source if hasattr(source, "seekable") and source.seekable() else read_if_open(source)[0]


def gathered(photos: Photos, name: str | None = None) -> tuple[Any, str | None]:
    """`photos` as one source or a list, with open files read and folders listed, and the name for errors."""
    if isinstance(photos, Face):
        raise MienError("a Face holds no pixels; call embed(photo, face=face)")
    if isinstance(photos, list | tuple):
        return [file for each in photos for file in (_photos_in(each) or [each])], name
    if files := _photos_in(photos):
        return files, name
    return read_if_open(photos, name)


def _photos_in(source: object) -> list[Path]:
    """Those of a folder, and none for anything else."""
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)):  # noqa: PTH112 (Path.is_dir can raise)
        return []
    if not (found := list(find_photos(source))):
        raise DataError(f"{source}: holds no photos")
    return found


def labelled(photos: Sequence[Any], name: str | None) -> Iterable[tuple[Any, str | None]]:
    """Each photo of one person, with what errors call it."""
    if not 0 < len(photos) <= MAX_POOLED:
        raise MienError(f"a list must hold 1 to {MAX_POOLED} photos, not {len(photos)}")
    for number, photo in enumerate(photos, 1):
        yield photo, unless_named(photo, f"{name or 'the list'}, photo {number} of {len(photos)}")


def unless_named(source: object, place: str) -> str | None:
    """Errors call a file by its path, and anything else by its `place` in the call."""
    path = getattr(source, "filename", None) or getattr(source, "name", None)
    return None if isinstance(source, str | os.PathLike) or (path and isinstance(path, str)) else place


def detailed(source: Any, photo: Photo, faces: Sequence[Face]) -> list[Photo]:
    """A large photo is searched at a reduced size. For each face that this leaves short of pixels, a finer reading."""
    coarse = [photo.scale > 1 and face.size < _FULL_DETAIL * photo.scale for face in faces]
    source = source.source if isinstance(source, Decoded) else source
    finer = load_image(source, photo.name, max_side=FINER_SIDE) if any(coarse) else photo
    return [finer if short else photo for short in coarse]
