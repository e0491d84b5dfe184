"""Audit a labelled folder: misfiled photos, one person under two names, and duplicates."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mien._internal.arrays import Bytes
from mien._internal.files import PathLike
from mien.bulk.sightings import Sighting
from mien.bulk.workers import LOCAL, Run, each_file
from mien.collection.labels import check_labels
from mien.datasets.folder import read_people
from mien.errors import NoFaceError
from mien.faces.finder import check_choice
from mien.images import load_image
from mien.model.loading import load
from mien.model.model import Model
from mien.model.template import Template
from mien.training.duplicates import first_copies, photo_hash
from mien.video import is_video, sample_frames

_HASHED_SIDE = 512


@dataclass(frozen=True, eq=False)
class Misfiled:
    """A `face` filed under `person` that shows someone else with this `probability`: `likely`, or an outsider."""

    face: Sighting
    person: str
    likely: str | None
    probability: float

    def to_dict(self) -> dict[str, Any]:
        return self.face.to_dict() | {"person": self.person, "likely": self.likely, "probability": self.probability}


@dataclass(frozen=True, eq=False)
class Audit:
    """The findings, surest first.

    `unchecked` files have no face or no person, and `failed` ones could not be read; each is given with its cause.
    `people` holds each person's other faces.
    """

    misfiled: list[Misfiled]
    same_person: list[tuple[str, str]]
    duplicates: list[list[str]]
    unchecked: dict[str, str]
    failed: dict[str, str]
    people: dict[str, list[Sighting]]

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        return {
            "misfiled": [each.to_dict() for each in self.misfiled],
            "same_person": [list(pair) for pair in self.same_person],
            "duplicates": self.duplicates,
            "unchecked": [{"path": path, "reason": reason} for path, reason in self.unchecked.items()],
            "failed": [{"path": path, "error": error} for path, error in self.failed.items()],
        }

    def write_report(self, path: PathLike, run: Run = LOCAL, *, overwrite: bool = False) -> None:
        """One HTML page that shows each finding."""
        from mien.collection.reports import write_audit

        write_audit(path, self, run, overwrite)


def audit(folder: PathLike, *, model: Model | None = None, face: str | None = None, run: Run = LOCAL) -> Audit:
    """Check `folder/person/photo`. A photo is rightly filed if any usable face in it fits. No photo is changed."""
    model = model or load()
    work = partial(_read, model, check_choice(face or model.face))
    found = read_people(folder)
    unchecked = {str(path): "it lies in nobody's folder" for path in found.unassigned}
    failed: dict[str, str] = {}
    read: list[tuple[str, str, Template | None, Bytes]] = []
    for done, (outcome, path, person) in enumerate(
        zip(each_file(work, found.paths, run), map(str, found.paths), found.people, strict=True), 1
    ):
        if isinstance(outcome, str):
            run.on_error(failed.setdefault(path, outcome))
        else:
            read.append((path, person, *outcome))
        run.progress("Reading faces", done, len(found.paths))
    originals = first_copies(np.array([each[3] for each in read])).tolist() if read else []
    copies: dict[int, list[str]] = {}
    rows = []
    for (path, person, template, _), original in zip(read, originals, strict=True):
        copies.setdefault(original, []).append(path)
        if template is None:
            unchecked[path] = "no face was found"
        else:
            rows.append((path, person, template, original))
    misfiled, same, people = _findings(model, rows, run.jobs) if rows else ([], [], {})
    return Audit(misfiled, same, [paths for paths in copies.values() if len(paths) > 1], unchecked, failed, people)


def _read(model: Model, face: str, path: Path, name: str) -> tuple[Template | None, Bytes]:
    """A file's face if it has one, and the hash of its picture."""
    photo = next(sample_frames(path, 1, name)) if is_video(path) else load_image(path, name, max_side=_HASHED_SIDE)
    try:
        return model.embed(path, face=face, name=name, others=True), photo_hash(photo.grey)
    except NoFaceError:
        return None, photo_hash(photo.grey)


def _findings(
    model: Model, rows: list[tuple[str, str, Template, int]], jobs: int | None
) -> tuple[list[Misfiled], list[tuple[str, str]], dict[str, list[Sighting]]]:
    paths, labels, templates, originals = zip(*rows, strict=True)
    unique, numbers = np.unique(labels, return_inverse=True)
    names = unique.tolist()
    faces = [[replace(each, others=()), *each.others] for each in templates]
    doubts, aliases = check_labels(model, faces, numbers, np.array(originals), jobs)
    misfiled = [
        Misfiled(
            Sighting.of(paths[each.photo], each.face),
            labels[each.photo],
            None if each.likely is None else names[each.likely],
            each.probability,
        )
        for each in doubts
    ]
    doubted = {each.photo for each in doubts}
    people: dict[str, list[Sighting]] = {name: [] for name in names}
    for row in sorted(set(range(len(rows))) - doubted, key=lambda row: (len(faces[row]), row)):
        people[labels[row]].append(Sighting.of(paths[row], faces[row][0]))
    return misfiled, [(names[a], names[b]) for a, b in aliases], people
