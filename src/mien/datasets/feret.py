"""FERET (Phillips et al.), through the partition lists and eye coordinates that CSU distributes."""

import bz2
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien._internal.arrays import Doubles, Indices
from mien._internal.files import PathLike
from mien.datasets.folder import require_folder
from mien.datasets.text import parse_lines, read_text
from mien.errors import DataError, ImageError
from mien.images import IMAGE_SUFFIXES, open_binary
from mien.images.folders import walk

_PROBE_LISTS = {"fb": "fafb.srt", "fc": "fafc.srt", "dup1": "dup1.srt", "dup2": "dup2.srt"}
_GALLERY, _TRAINING, _EYES = "feret_gallery.srt", "feret_training.srt", "coords.3368"
# The grey release, whose names the lists use, has 00545fa010a_940519 where the colour one has 00545_940519_fa_a.
_GREY = re.compile(r"(?P<person>\d{5})(?P<pose>[a-z]{2})\d{3}(?P<flag>[a-z]*)_(?P<date>\d{6})")
_COLOUR = re.compile(r"(?P<person>\d{5})_(?P<date>\d{6})_(?P<pose>[a-z]{2})(?:_(?P<flag>[a-z]+))?")
MAX_UNPACKED_BYTES = 50_000_000  # FERET's largest images are 1.2 MB


@dataclass(frozen=True, eq=False)
class Feret:
    """Indices are into `paths`. Pass a path through `image_source` before loading it."""

    paths: tuple[Path, ...]
    people: tuple[str, ...]
    eyes: Doubles  # (n, 2, 2): x, y of the eye on the image's left, then the other; NaN if not listed
    gallery: Indices
    probes: dict[str, Indices]  # fb, fc, dup1, dup2: those whose lists are present
    training: Indices  # the standard training list's images that are present
    absent: tuple[str, ...] = ()  # listed names that the colour release has no image for


def read_feret(root: PathLike, lists: PathLike | None = None) -> Feret:
    """Match the lists to images anywhere under `root`. The lists are under `root` too, or under `lists`.

    The grey release must be complete. The colour release is used if it is not, for the listed images that it has.
    """
    root = require_folder(root)
    files = list(walk(root))
    named = {file.name.lower(): file for file in (files if lists is None else walk(require_folder(lists)))}
    if _GALLERY not in named or not named.keys() & _PROBE_LISTS.values():
        raise DataError(f"{lists or root}: needs {_GALLERY} and one of {', '.join(_PROBE_LISTS.values())}")
    images: dict[str, Path] = {}
    for file in files:
        if Path(file.name.lower().removesuffix(".bz2")).suffix in IMAGE_SUFFIXES:
            images.setdefault(_stem(file.name), file)
    gallery = _read_list(named[_GALLERY])
    probes = {probe: _read_list(named[name]) for probe, name in _PROBE_LISTS.items() if name in named}
    needed = set(gallery).union(*probes.values())
    eyes = dict(parse_lines(named[_EYES], _eyes, "a name and four numbers")) if _EYES in named else {}
    training = _read_list(named[_TRAINING]) if _TRAINING in named else []
    if not needed <= images.keys() and (colour := _in_colour(images, [*gallery, *sorted(needed), *training])):
        images, eyes = colour, {}  # the listed eyes are in the grey images' pixels
    elif missing := sorted(needed - images.keys()):
        raise DataError(f"{root}: lacks {len(missing)} of the {len(needed)} listed images, such as {missing[0]}")
    stems = sorted(needed.union(training) & images.keys())

    def indices(chosen: list[str]) -> Indices:
        return np.searchsorted(stems, np.array([stem for stem in chosen if stem in images], str))

    return Feret(
        paths=tuple(images[stem] for stem in stems),
        people=tuple(stem[:5] for stem in stems),
        eyes=np.array([eyes.get(stem, np.full((2, 2), np.nan)) for stem in stems]),
        gallery=indices(gallery),
        probes={probe: indices(chosen) for probe, chosen in probes.items()},
        training=indices(training),
        absent=tuple(sorted(needed - images.keys())),
    )


def image_source(path: Path) -> Path | bytes:
    """What `load_image` can read: the path itself, or the bytes inside a `.bz2` file."""
    if path.suffix.lower() != ".bz2":
        return path
    try:
        with open_binary(path, str(path)) as packed, bz2.open(packed) as stream:
            data = stream.read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError) as error:
        raise ImageError(f"{path}: the bzip2 file is damaged or truncated") from error
    if len(data) > MAX_UNPACKED_BYTES:
        raise ImageError(f"{path}: unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
    return data


def _in_colour(images: dict[str, Path], listed: list[str]) -> dict[str, Path]:
    """The colour image of each listed name, by person, date and pose. Where several fit, the flag decides.

    The grey release also has retouched copies. An image goes to one name only, so that it never meets itself.
    """
    shots: dict[tuple[str, ...], dict[str, Path]] = {}
    for stem, path in images.items():
        if name := _COLOUR.fullmatch(stem):
            shots.setdefault(name.group("person", "date", "pose"), {})[name["flag"] or ""] = path
    found = {}
    for stem in listed:
        if stem not in found and (name := _GREY.fullmatch(stem)):
            free = shots.get(name.group("person", "date", "pose"), {})
            if free:
                found[stem] = free.pop(name["flag"] if name["flag"] in free else min(free))
    return found


def _stem(name: str) -> str:
    return name.partition(".")[0].lower()


def _read_list(path: Path) -> list[str]:
    if not (names := read_text(path).split()):
        raise DataError(f"{path}: lists no images")
    return [_stem(name) for name in names]


def _eyes(line: str) -> tuple[str, Doubles]:
    name, *numbers = line.split()
    return _stem(name), np.array(sorted(np.array(numbers[:4], float).reshape(2, 2).tolist()))
