"""A folder for each person, of links to their photos, laid out as `mien enroll` takes it."""

import secrets
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from mien._internal.files import PathLike, check_writable
from mien.bulk.sightings import Sighting
from mien.bulk.workers import Run
from mien.collection.crops import crop_each
from mien.errors import MienError
from mien.model.model import Model

SHARED = ".with-others"
"""Holds a person's group photos and clips. Enrolment skips it, since it is hidden."""

_CROP_SIDE = 400


def check_folder(folder: PathLike) -> None:
    """Nothing is replaced, since people rename these folders and add to them."""
    path = Path(folder)
    if not path.exists():
        check_writable(path)
    elif not path.is_dir() or any(path.iterdir()):
        raise MienError(f"{path}: already exists and is not an empty folder; choose a new name for the links")


def write_links(folder: PathLike, groups: Mapping[int | None, Sequence[Sighting]], model: Model, run: Run) -> None:
    """A photo of the person alone is linked. Any other gives a crop of their face, and is linked in `SHARED`."""
    check_folder(folder)
    target = Path(folder).resolve()
    partial = target.with_name(f"{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        partial.mkdir(0o700)
        _fill(partial, groups, model, run)
        if target.exists():
            target.rmdir()
        partial.rename(target)
    except OSError as error:
        raise MienError(f"{folder}: can't make links there ({error.strerror})") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _fill(root: Path, groups: Mapping[int | None, Sequence[Sighting]], model: Model, run: Run) -> None:
    faces = Counter(each.path for group in groups.values() for each in group)
    digits, homes = len(str(len(groups))), {}
    for person, group in groups.items():
        if person is None:
            continue
        (home := root / f"person-{person:0{digits}}").mkdir()
        for path, each in {each.path: each for each in group}.items():
            if not Path(path).is_file():
                run.on_error(f"{path}: no such file, so it has no link")
                continue
            alone = faces[path] == each.template.faces == 1 and each.start is None
            (place := home if alone else home / SHARED).mkdir(exist_ok=True)
            _free_name(place, Path(path).stem, Path(path).suffix).symlink_to(Path(path).resolve())
            if not alone and each.box:
                homes[each] = home
    for each, picture in crop_each(homes, _CROP_SIDE, run, model):
        _free_name(homes[each], f"{Path(each.path).stem}-face", ".jpg").write_bytes(picture)


def _free_name(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem[-50:].lstrip('.')}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())
