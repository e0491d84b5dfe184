"""Rank 1 on ORL and Yale B with one gallery photo each, beside OpenCV's LBPH."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from mien._internal.arrays import Bytes, Indices
from mien.datasets.folder import read_people
from mien.errors import DataError, MienError
from mien.evaluation.measures import ranks
from mien.evaluation.method import Method
from mien.evaluation.omissions import Omissions
from mien.evaluation.papers.lab import Lab, Row, Steps
from mien.evaluation.search import search
from mien.faces import ibug
from mien.faces.finder import Hint
from mien.faces.geometry import as_complex, as_points
from mien.images import load_image
from mien.model.detectors import make_finder
from mien.model.recipes import RECIPES
from mien.training.faceset import FaceSet
from mien.training.trials import encode_all

# The folder, the gallery's photo (the first; frontal light), and what is given in place of detecting.
_TASKS = {
    "ORL": ("orl", "1", None),
    "Yale B, eyes given": ("yaleb", "A+000E+00", "eyes"),
    "Yale B, landmarks given": ("yaleb", "A+000E+00", "landmarks"),
}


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
    methods: dict[str, Callable[[Lab, _Task], Row]] = {
        "default, trained on LFW": partial(_ours, recipe=None),
        "default, by similarity alone": _by_similarity,
        "slbfle, from the gallery": partial(_ours, recipe="slbfle"),
        "LBPH on the files": partial(_lbph, aligned=False),
        "LBPH on our aligned crops": partial(_lbph, aligned=True),
    }

    def run(name: str, method: str) -> Row:
        return methods[method](lab, _task(lab, name)) | {"name": method, "series": name}

    for name in _TASKS:
        for method in methods:
            yield f"{name}: {method}", partial(run, name, method)


@cache
def _task(lab: Lab, name: str) -> _Task:
    folder, mark, given = _TASKS[name]
    photos = read_people(lab.data / folder)
    chosen = np.array([path.stem.rpartition("P00")[2] == mark for path in photos.paths])
    gallery = np.flatnonzero(chosen)
    if len(gallery) != len(set(photos.people)):
        raise DataError(f"{lab.data / folder}: each person needs one photo named {mark}, for the gallery")
    hints = [_shared(lab, [photos.paths[i] for i in gallery], given)] * len(chosen) if given else None
    faces = lab.bench.find(name, photos.paths, photos.people, hints=hints)
    return _Task(photos.paths, photos.people, faces, gallery, np.flatnonzero(~chosen))


def _shared(lab: Lab, paths: Sequence[Path], kind: str) -> Hint:
    """Yale B's crops are aligned, so every face lies where it does in the well-lit gallery."""
    finder = make_finder("none", lab.bench.finder.locator)
    shapes = [as_complex(finder.one(load_image(path))[0].landmarks) for path in paths]
    return {
        kind: np.median([as_points(ibug.five_points(each)[:2] if kind == "eyes" else each) for each in shapes], axis=0)
    }


def _ours(lab: Lab, task: _Task, recipe: str | None) -> Row:
    system = Method(RECIPES[recipe], "unsupervised") if recipe else lab.model
    counter = search(lab.bench, system, task.faces, task, task.queries, task.gallery, Omissions())
    return task.row(int((counter.ranks <= 1).sum()))


def _by_similarity(lab: Lab, task: _Task) -> Row:
    """The embedding's own ranking, before the Gaussian process."""
    embedding, faces = lab.model.embedding, task.faces
    vectors = encode_all(embedding, faces, lab.bench.jobs).astype(np.float32)
    known = np.isin(faces.sources, task.gallery)
    scores = embedding.similarity.fused.matrix(vectors[~known], vectors[known])[..., 0]
    return task.row(int((ranks(scores, faces.people[~known], faces.people[known]) <= 1).sum()))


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
