"""Write the pictures that commands draw, never over an input."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from mien._internal.files import check_writable, replacing
from mien.errors import MienError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


def check_picture(path: Path, inputs: Iterable[Path]) -> None:
    check_writable(path)
    if path.suffix.lower() not in _SUFFIXES:
        raise MienError(f"{path}: the picture's name must end in one of {', '.join(_SUFFIXES)}")
    if path.exists() and any(photo.exists() and path.samefile(photo) for photo in inputs):
        raise MienError(f"{path}: is one of the photos; give the picture another name")


def save_picture(picture: Image.Image, path: Path) -> None:
    with replacing(path) as temporary:
        picture.save(temporary, Image.registered_extensions()[path.suffix.lower()], quality=92)


def save_new(picture: Image.Image, folder: Path, stem: str) -> Path:
    """Save as `stem.jpg`, or as `stem-2.jpg` and so on if that is taken. No file is ever replaced."""
    path, number = folder / f"{stem}.jpg", 1
    while True:
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            number += 1
            path = folder / f"{stem}-{number}.jpg"
    try:
        save_picture(picture, path)
    except BaseException:
        path.unlink()
        raise
    return path
