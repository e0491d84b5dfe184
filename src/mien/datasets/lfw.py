"""Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller): its photos, pairs and folds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien._internal.arrays import Array, Bools, Indices
from mien._internal.files import PathLike
from mien.datasets.folder import read_people, require_folder
from mien.datasets.text import first_existing, parse_lines
from mien.errors import DataError

_IMAGE_FOLDERS = ("images", "lfw", "lfw_funneled", "lfw-deepfunneled", "lfw2")


@dataclass(frozen=True, eq=False)
class Fold:
    """Indices are into `Lfw.paths`. No person is in two folds."""

    pairs: Indices  # (n, 2)
    same: Bools
    photos: Indices  # every photo of the fold's people, which the unrestricted protocol may train on


@dataclass(frozen=True, eq=False)
class Lfw:
    paths: tuple[Path, ...]  # the same in both views
    people: tuple[str, ...]
    folds: tuple[Fold, ...]  # View 1: training, then test. View 2: ten


def read_lfw(root: PathLike, view: int = 2) -> Lfw:
    """Read a folder that has the lists, and the people's folders in it or in `images/` or `lfw/`.

    Without the `people` lists, a fold's people are those in its pairs.
    """
    if view not in (1, 2):
        raise DataError(f"LFW has views 1 and 2, not {view}")
    root = require_folder(root)
    parts = ["DevTrain", "DevTest"] if view == 1 else [""]
    lists = first_existing(folder / f"pairs{parts[0]}.txt" for folder in (root, root.resolve().parent))
    if lists is None:
        raise DataError(f"{root}: has no pairs{parts[0]}.txt; put LFW's lists beside its photos")
    photos = read_people(first_existing(root / name for name in _IMAGE_FOLDERS) or root)
    index = {path.stem: i for i, path in enumerate(photos.paths)}
    people = np.array(photos.people)
    folds = []
    for part in parts:
        pair_list, people_list = lists.with_name(f"pairs{part}.txt"), lists.with_name(f"people{part}.txt")
        listed = _read_pairs(pair_list)
        if missing := sorted({str(stem) for stem in listed.flat} - index.keys()):
            raise DataError(f"{root}: lacks {len(missing)} photos of {pair_list.name}, such as {missing[0]}.jpg")
        by_fold = np.vectorize(index.__getitem__, otypes=[np.int64])(listed)
        names = _read_names(people_list) if people_list.exists() else [people[p].ravel().tolist() for p in by_fold]
        if len(names) != len(by_fold):
            raise DataError(f"{people_list}: has {len(names)} folds, but {pair_list.name} has {len(by_fold)}")
        for pairs, members in zip(by_fold, names, strict=True):
            same = people[pairs[:, 0]] == people[pairs[:, 1]]
            folds.append(Fold(pairs, same, np.flatnonzero(np.isin(people, members))))
    return Lfw(photos.paths, photos.people, tuple(folds))


def _read_pairs(path: Path) -> Array:
    """File stems, shaped (folds, pairs, 2)."""
    rows = parse_lines(path, _pair, "a name and two numbers, or two names with a number each")
    if not rows or not rows[0][0].isdecimal():
        raise DataError(f"{path}: the first line must give the number of pairs")
    folds, half = map(int, ["1", *rows[0]][-2:])
    if not 0 < 2 * folds * half == len(rows) - 1 or any(row[0].isdecimal() for row in rows[1:]):
        raise DataError(f"{path}: should list {2 * folds * half} pairs, but has {len(rows) - 1} more lines")
    return np.array(rows[1:]).reshape(folds, -1, 2)


def _pair(line: str) -> list[str]:
    fields = line.split()
    if len(fields) <= 2:  # the header
        return [str(int(field)) for field in fields]
    if len(fields) == 3:
        fields.insert(2, fields[0])
    a, i, b, j = fields
    return [f"{a}_{int(i):04d}", f"{b}_{int(j):04d}"]


def _read_names(path: Path) -> list[list[str]]:
    """The names in each fold. A line with a number alone starts a fold."""
    folds: list[list[str]] = [[]]
    for fields in parse_lines(path, str.split, "a name and a number"):
        if len(fields) == 1:
            folds.append([])
        else:
            folds[-1].append(fields[0])
    return [names for names in folds if names]
