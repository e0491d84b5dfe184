"""The faces of a collection, from its photos and clips or from the files that `mien embed` wrote."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from mien._internal.files import PathLike
from mien.bulk.embedding import read_embedded
from mien.bulk.sightings import ALL, Files, Sighting, check_choice_or_all, sight_each
from mien.bulk.workers import Run
from mien.errors import DataError, ModelError
from mien.model.model import Model

Paths = PathLike | Iterable[PathLike]


@dataclass(eq=False)
class Contents:
    """`faceless` files gave no face. `failed` ones could not be read, for the cause given."""

    sightings: list[Sighting] = field(default_factory=list)
    faceless: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def read_contents(model: Model, paths: Paths, run: Run, face: str = ALL) -> Contents:
    """`paths` are photos, clips, folders and `.npz` files. A file that they reach twice counts once."""
    check_choice_or_all(face)
    roots = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not roots:
        raise DataError("give at least one photo, clip, folder or file from `mien embed`")
    stored = [root for root in roots if Path(root).suffix.lower() == ".npz"]
    files = [root for root in roots if root not in stored]
    contents, known = Contents(), set[str]()
    for root in stored:
        _add(contents, known, _read_stored(model, root, face))
    if files:
        _add(contents, known, sight_each(model, Files(files), run, face))
    if contents.failed and not (contents.sightings or contents.faceless):
        raise DataError(f"{files[0]}: no photo or clip could be read")
    return contents


def _add(contents: Contents, known: set[str], outcomes: Iterable[tuple[str, list[Sighting] | str]]) -> None:
    for path, outcome in outcomes:
        if (absolute := os.path.abspath(path)) in known:  # noqa: PTH100 (a link is a file of its own)
            continue
        known.add(absolute)
        if isinstance(outcome, str):
            contents.failed[path] = outcome
        elif outcome:
            contents.sightings += outcome
        else:
            contents.faceless.append(path)


def _read_stored(model: Model, file: PathLike, face: str) -> Iterable[tuple[str, list[Sighting]]]:
    stored = read_embedded(file)
    try:
        model.check(stored.templates)
    except ModelError as error:
        raise ModelError(f"{file}: was made with another model; give that model, or embed the photos again") from error
    # Relative paths start where `embed` ran, unless the collection has moved since.
    elsewhere = stored.folder != Path.cwd() and (stored.folder / stored.paths[0]).exists()
    by_file: dict[str, list[Sighting]] = {}
    for each in stored.sightings():
        path = str(stored.folder / each.path) if elsewhere else each.path
        by_file.setdefault(path, []).append(replace(each, path=path) if elsewhere else each)
    if face == ALL and (partial := sum(len(faces) < faces[0].template.faces for faces in by_file.values())):
        message = "%s: holds only one of the faces in %d file(s); `mien embed --face all` keeps every face"
        logging.getLogger("mien").warning(message, file, partial)
    return (by_file | {str(stored.folder / path) if elsewhere else path: [] for path in stored.failed}).items()
