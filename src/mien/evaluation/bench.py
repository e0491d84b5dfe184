"""What every evaluation needs: a way to find faces, and a place to keep work."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from mien._internal.arrays import Doubles, Indices
from mien._internal.files import PathLike
from mien._internal.parallel import Progress, silent
from mien.datasets.feret import image_source
from mien.datasets.folder import read_people
from mien.errors import ImageError
from mien.evaluation.cache import Cache, Entry, key_of
from mien.faces.aligned import Aligned
from mien.faces.finder import FaceFinder, Hint
from mien.faces.yunet import YuNet
from mien.images import Source, open_binary
from mien.model.detectors import make_finder
from mien.model.loading import load, load_landmarks
from mien.model.recipes import Recipe
from mien.model.storage import fingerprint
from mien.training.faceset import FaceSet, gather
from mien.training.sources import collection_name

_COLUMNS = ("quality", "people", "sessions", "hashes", "sources")


@dataclass(frozen=True, eq=False)
class Bench:
    """With a `cache` on disk, a run that was stopped carries on where it was."""

    finder: FaceFinder = field(default_factory=lambda: load().finder)
    cache: Cache = field(default_factory=Cache)
    seed: int = 0
    jobs: int | None = None
    progress: Progress = silent

    @cached_property
    def finder_key(self) -> str:
        detector = self.finder.detector
        weights = detector.onnx if isinstance(detector, YuNet) else detector is None
        return key_of("finder", weights, fingerprint((self.finder.examiner, self.finder.locator)))

    def find(
        self,
        name: str,
        paths: Sequence[Path],
        people: Sequence[str],
        face: str = "largest",
        hints: Sequence[Hint | None] | None = None,
    ) -> FaceSet:
        """The face in each photo."""

        def compute() -> Entry:
            photos = Unpacked(paths)
            faces = gather(
                self.finder, photos, people, name=name, face=face, hints=hints, jobs=self.jobs, progress=self.progress
            )
            return {column: getattr(faces, column) for column in _COLUMNS} | {
                "images": faces.chips.images,
                "landmarks": faces.chips.landmarks,
                "failed": np.array(list(faces.failures), np.int64),
                "causes": np.array(list(faces.failures.values()), str),
            }

        places = [{kind: np.ravel(place).tolist() for kind, place in (hint or {}).items()} for hint in hints or ()]
        settings = self.finder_key, face, places, list(people), list(map(str, paths))
        entry = self.cache.get(key_of("faces", *settings, *map(_content, paths)), compute)
        return FaceSet(
            name,
            Aligned(entry["images"], entry["landmarks"]),
            **{column: entry[column] for column in _COLUMNS},
            failures=dict(zip(entry["failed"].tolist(), entry["causes"].tolist(), strict=True)),
        )

    def folder(self, root: PathLike, face: str = "largest", *, crops: bool = False) -> FaceSet:
        """The faces of `root/person/photo`, or of Multi-PIE's files. `crops` are too tight for a detector."""
        bench = replace(self, finder=make_finder("none", self.finder.locator)) if crops else self
        photos = read_people(root)
        return bench.find(collection_name(root), photos.paths, photos.people, face)


def finder_for(recipe: Recipe, detector: PathLike | None = None) -> FaceFinder:
    return make_finder(detector, None if recipe.five_point else load_landmarks()[0])


def eye_hints(eyes: Doubles) -> list[Hint | None]:
    """Where the eyes are NaN, the detector is used."""
    return [None if np.isnan(pair).any() else {"eyes": pair} for pair in eyes]


def rows_of(faces: FaceSet, photos: int) -> Indices:
    """Each photo's row in `faces`, or -1."""
    rows = np.full(photos, -1)
    rows[faces.sources] = np.arange(len(faces))
    return rows


def faces_key(faces: FaceSet) -> str:
    return key_of("set", faces.chips.images, faces.chips.landmarks, *(getattr(faces, name) for name in _COLUMNS))


class Unpacked(Sequence[Source]):
    """Paths as `load_image` reads them: a `.bz2` file is unpacked each time that it is asked for."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> Source:  # type: ignore[override]
        try:
            return image_source(self._paths[index])
        except ImageError:
            return self._paths[index]  # loading it fails for this photo alone


def _content(path: Path) -> bytes | None:
    try:
        with open_binary(path, str(path)) as stream:
            return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").digest()
    except (ImageError, OSError):
        return None
