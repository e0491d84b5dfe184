"""From folders to the faces that training uses, with a note of whatever is left out."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, silent
from mien.datasets.folder import Collection, read_people
from mien.errors import DataError
from mien.faces.finder import FaceFinder, check_choice
from mien.model.detectors import make_finder
from mien.training.duplicates import among
from mien.training.faceset import FaceSet, gather
from mien.training.pipeline import checked

Notify = Callable[[str], None]
"""Called with each line that the user should read."""

Folders = PathLike | Sequence[PathLike]

warn: Notify = logging.getLogger("mien").warning
_LISTED = 10  # files named in the notes, for each cause
_GENERIC = {"images", "frames", "train"}


def collection_name(source: PathLike) -> str:
    """What a card calls a folder: its last part, or two where the last says nothing, as in `lfw/images`."""
    path = Path(os.path.abspath(source))  # noqa: PTH100 (Path.resolve would follow links)
    return f"{path.parent.name}/{path.name}" if path.name in _GENERIC and path.parent != Path.home() else path.name


@dataclass(frozen=True)
class Reader:
    """Finds the faces in folders that are laid out as `folder/person/photo`."""

    finder: FaceFinder
    face: str = "largest"
    jobs: int | None = None
    progress: Progress = silent
    notify: Notify = warn

    def read(self, folder: PathLike, others: Folders = (), crops: Folders = ()) -> list[FaceSet]:
        """The faces of each folder, in order. Each photo counts once. The photos in `crops` need no detector."""
        check_choice(self.face)
        sources = [(each, self.finder) for each in (folder, *_listed(others))]
        sources += [(each, make_finder("none", self.finder.locator)) for each in _listed(crops)]
        listings = [read_people(each) for each, _ in sources]  # all of them before the slow part
        sets: list[FaceSet] = []
        for (each, finder), listing in zip(sources, listings, strict=True):
            faces, name = self._faces(each, finder, listing, sets), collection_name(each)
            taken = any(name == earlier.name for earlier in sets)
            sets.append(replace(faces, name=f"{name} ({len(sets) + 1})" if taken else name))
        return sets

    def _faces(self, folder: PathLike, finder: FaceFinder, listing: Collection, earlier: list[FaceSet]) -> FaceSet:
        name = os.fspath(folder)
        self._skipped([f"{path}: lies in no person's folder" for path in listing.unassigned], "loose photos")
        found = gather(
            finder, listing.paths, listing.people, name=name, face=self.face, jobs=self.jobs, progress=self.progress
        )
        self._skipped(list(found.failures.values()), "photos with no usable face")
        faces = checked(found)
        for other in earlier:
            if (repeated := among(faces.hashes, other.hashes)).all():
                raise DataError(f"{name}: holds only copies of the photos in {other.name}")
            faces = checked(faces[~repeated]) if repeated.any() else faces
        copies = sorted(set(found.sources) - set(faces.sources))
        self._skipped([f"{listing.paths[source]}: has a duplicate" for source in copies], "duplicates")
        self.notify(f"{name}: using {len(faces):,} photos of {len(set(faces.people)):,} people")
        return faces

    def _skipped(self, causes: list[str], kind: str) -> None:
        for cause in causes[:_LISTED]:
            self.notify(f"skipped {cause}")
        if len(causes) > _LISTED:
            self.notify(f"skipped {len(causes) - _LISTED:,} more {kind}")


def _listed(folders: Folders) -> Sequence[PathLike]:
    return [folders] if isinstance(folders, str | os.PathLike) else folders
