"""Write the pictures that commands draw. They show faces, so they are private."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from PIL import ExifTags, Image

from mien._internal.files import Kind, check_output, create_private, writing
from mien.errors import MienError

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_EXPLAIN, _DRAW = "mien verify --explain", "mien detect --draw"  # stored in each picture's EXIF data
_UNSIGNED_SIZE = (1116, 536)  # of the explanations that mien 0.1 drew, on white and with no EXIF data


def _is_explanation(path: Path) -> bool:
    with Image.open(path, formats=list(_FORMATS.values())) as picture:
        if exif := picture.getexif():
            return exif.get(ExifTags.Base.Software) == _EXPLAIN
        top_margin = 0, 0, picture.width, 8
        return picture.size == _UNSIGNED_SIZE and min(picture.crop(top_margin).convert("L").tobytes()) >= 250


_EXPLANATION = Kind(f"a picture from `{_EXPLAIN}`", _is_explanation)
_MARKED = Kind(f"a picture from `{_DRAW}`", lambda path: False)  # each gets a name of its own


def check_explanation(path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise MienError(f"{path}: the picture's name must end in one of {', '.join(_FORMATS)}")
    check_output(path, _EXPLANATION, overwrite=overwrite, inputs=inputs)


def save_explanation(picture: Image.Image, path: Path, *, overwrite: bool) -> None:
    _save(picture, path, _EXPLANATION, _EXPLAIN, overwrite=overwrite)


def save_new(picture: Image.Image, folder: Path, stem: str) -> Path:
    """Save as `stem.jpg`, or as `stem-2.jpg` and so on if that is taken. No file is ever replaced."""
    for number in count(1):
        try:
            create_private(path := folder / (f"{stem}-{number}.jpg" if number > 1 else f"{stem}.jpg"))
            break
        except FileExistsError:
            continue
    try:
        _save(picture, path, _MARKED, _DRAW, overwrite=False)
    except BaseException:
        path.unlink()
        raise
    return path


def _save(picture: Image.Image, path: Path, kind: Kind, software: str, *, overwrite: bool) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = software
    with writing(path, kind, overwrite=overwrite) as stream:
        picture.save(stream, _FORMATS[path.suffix.lower()], quality=92, exif=exif)
