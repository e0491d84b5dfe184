"""The Point-and-Shoot Challenge (Beveridge et al.): its query and target signature sets."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from mien._internal.arrays import Doubles, Indices
from mien._internal.files import PathLike
from mien.datasets.folder import require_folder
from mien.datasets.tables import locate, read_rows
from mien.datasets.text import read_xml
from mien.errors import DataError
from mien.images.folders import find_photos, walk

EYE_COLUMNS = ("file", "left_x", "left_y", "right_x", "right_y")


@dataclass(frozen=True, eq=False)
class Pasc:
    """Indices are into `paths`. A file in both sets has one index; don't score it against itself."""

    paths: tuple[Path, ...]
    people: tuple[str, ...]
    eyes: Doubles  # (n, 2, 2): x, y of the eye on the image's left, then the other; NaN if not listed
    query: Indices
    target: Indices


def read_pasc(
    root: PathLike,
    query: PathLike | None = None,
    target: PathLike | None = None,
    eyes: PathLike | None = None,
) -> Pasc:
    """Match two sigsets to the photos or clips under `root`.

    The defaults are the files under `root` named `*query*.xml`, `*target*.xml` and, if any, `*eye*.csv`.
    With no target set the query set is both, as in the video protocol.
    """
    root = require_folder(root)
    files = list(walk(root))
    by_stem: dict[str, list[Path]] = {}
    for photo in find_photos(root):
        by_stem.setdefault(photo.stem.lower(), []).append(photo)
    people: dict[Path, str] = {}
    sets = []
    query = query or _only(root, files, "query", ".xml")
    target = target or _only(root, files, "target", ".xml") or query
    if query is None or target is None:
        raise DataError(f"{root}: has no signature set named *query*.xml; name the query set to use")
    for sigset in (query, target):
        members = []
        for person, name in read_sigset(sigset):
            path = _match(root, by_stem, name)
            if people.setdefault(path, person) != person:
                raise DataError(f"{sigset}: {name} is listed for both {people[path]} and {person}")
            members.append(path)
        sets.append(members)
    index = {path: i for i, path in enumerate(people)}
    table = eyes or _only(root, files, "eye", ".csv")
    listed = _read_eyes(table) if table else {}
    points = np.array([listed.get(path.stem.lower(), np.full((2, 2), np.nan)) for path in people])
    queries, targets = (np.array([index[path] for path in members]) for members in sets)
    return Pasc(tuple(people), tuple(people.values()), points, queries, targets)


def read_sigset(path: PathLike) -> list[tuple[str, str]]:
    """The subject and file name of each presentation, in order."""
    entries = [
        (signature.get("name", ""), presentation.get("file-name", ""))
        for signature in read_xml(Path(path)).iterfind(".//{*}biometric-signature")
        for presentation in signature.iterfind(".//{*}presentation")
    ]
    if not entries or not all(map(all, entries)):
        raise DataError(f'{path}: expected <biometric-signature name="..."> with <presentation file-name="...">')
    return entries


def _only(root: Path, files: list[Path], word: str, suffix: str) -> Path | None:
    found = [file for file in files if word in file.name.lower() and file.suffix.lower() == suffix]
    if len(found) > 1:
        raise DataError(f"{root}: has both {found[0].name} and {found[1].name}; name the {word} file to use")
    return found[0] if found else None


def _stem(name: str) -> str:
    return PureWindowsPath(name.strip()).stem.lower()


def _match(root: Path, by_stem: dict[str, list[Path]], name: str) -> Path:
    candidates = by_stem.get(_stem(name), [])
    if (exact := locate(root, name)) in candidates:
        return exact
    if len(candidates) != 1:
        raise DataError(f"{root}: has {len(candidates) or 'no'} files that match {name}")
    return candidates[0]


def _read_eyes(path: PathLike) -> dict[str, Doubles]:
    eyes = {}
    for row in read_rows(path, EYE_COLUMNS):
        name, *cells = row.cells
        if not any(cell.strip() for cell in cells):
            continue
        if row.error:
            raise DataError(row.error)
        try:
            eyes[_stem(name)] = np.array(sorted(np.array(cells, float).reshape(2, 2).tolist()))
        except ValueError as error:
            raise DataError(f"{path}, line {row.line}: expected numbers such as 120.5, found {cells}") from error
    return eyes
