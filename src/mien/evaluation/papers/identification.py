"""Rank 1 on ORL and Yale B with one gallery photo each, beside OpenCV's LBPH."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from mien.arrays import Bytes, Indices
from mien.datasets.folder import read_people
from mien.errors import DataError, MienError
from mien.evaluation.method import Method
from mien.evaluation.papers.lab import Lab, Row, Steps
from mien.evaluation.search import search
from mien.faces import ibug
from mien.faces.finder import Hint
from mien.faces.geometry import as_complex, as_points
from mien.images import load_image
from mien.model.faceset import FaceSet
from mien.model.loading import make_finder
from mien.model.recipes import RECIPES

_GALLERIES = {"orl": ("ORL", "1"), "yaleb": ("Yale B", "A+000E+00")}  # the first photo; frontal light


@dataclass(frozen=True, eq=False)
class _Task:
    paths: Sequence[Path]
    people: Sequence[str]
    faces: FaceSet
    gallery: Indices
    queries: Indices

    def row(self, right: int) -> Row:
        errors = len(self.queries) - right
        return {"accuracy": right / len(self.queries), "errors": errors, "queries": len(self.queries)}


def identification(lab: Lab) -> Steps:
    methods = {
        "default, trained on LFW": partial(_ours, recipe=None),
        "slbfle, from the gallery": partial(_ours, recipe="slbfle"),
        "LBPH on the files": partial(_lbph, aligned=False),
        "LBPH on our aligned crops": partial(_lbph, aligned=True),
    }

    def run(folder: str, method: str) -> Row:
        return methods[method](lab, _task(lab, folder)) | {"name": method, "series": _GALLERIES[folder][0]}

    for folder, (name, _) in _GALLERIES.items():
        for method in methods:
            yield f"{name}: {method}", partial(run, folder, method)


@cache
def _task(lab: Lab, folder: str) -> _Task:
    photos, (name, mark) = read_people(lab.data / folder), _GALLERIES[folder]
    chosen = np.array([path.stem.rpartition("P00")[2] == mark for path in photos.paths])
    gallery = np.flatnonzero(chosen)
    if len(gallery) != len(set(photos.people)):
        raise DataError(f"{lab.data / folder}: each person needs one photo named {mark}, for the gallery")
    hints = [_shared_eyes(lab, [photos.paths[i] for i in gallery])] * len(chosen) if folder == "yaleb" else None
    faces = lab.bench.find(name, photos.paths, photos.people, hints=hints)
    return _Task(photos.paths, photos.people, faces, gallery, np.flatnonzero(~chosen))


def _shared_eyes(lab: Lab, paths: Sequence[Path]) -> Hint:
    """Yale B's crops are aligned, so the eyes are where they are in the well-lit gallery."""
    finder = make_finder("none", lab.bench.finder.locator)
    shapes = [as_complex(finder.one(load_image(path))[0].landmarks) for path in paths]
    return {"eyes": np.median([as_points(ibug.five_points(shape)[:2]) for shape in shapes], axis=0)}


def _ours(lab: Lab, task: _Task, recipe: str | None) -> Row:
    subject = Method(RECIPES[recipe], "unsupervised") if recipe else lab.model
    census = search(lab.bench, subject, task.faces, task.people, task.queries, task.gallery)
    return task.row(int((census.ranks <= 1).sum()))


def _lbph(lab: Lab, task: _Task, aligned: bool) -> Row:
    if not hasattr(cv2, "face"):
        raise MienError("LBPH needs opencv-contrib-python-headless in place of opencv-python-headless")
    images: dict[int, Bytes]
    if aligned:
        crops = RECIPES["slbfle-r3"].channels[0].crop.cut(task.faces.chips)
        images = dict(zip(task.faces.sources.tolist(), crops.images, strict=True))
    else:
        images = {photo: load_image(path).grey for photo, path in enumerate(task.paths)}
    known, recogniser = [photo for photo in task.gallery if photo in images], cv2.face.LBPHFaceRecognizer_create()
    recogniser.train([images[photo] for photo in known], np.array(known, np.int32))
    nearest = {photo: recogniser.predict(images[photo])[0] for photo in task.queries if photo in images}
    return task.row(sum(task.people[photo] == task.people[found] for photo, found in nearest.items()))
