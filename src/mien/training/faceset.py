"""The aligned faces of many labelled photos: what training, calibration and evaluation start from."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from mien._internal.arrays import Array, Bytes, Floats, Indices
from mien._internal.parallel import Progress, silent, threaded
from mien.errors import DataError, ImageError, NoFaceError, SeveralFacesError
from mien.faces.aligned import Aligned
from mien.faces.finder import FaceFinder, Hint
from mien.faces.quality import MEASURES, quality_of
from mien.images import Source, load_image, name_of
from mien.training.duplicates import HASH_BYTES, first_copies, photo_hash
from mien.training.spool import Spool
from mien.video import is_video, sample_frames

MAX_PHOTOS = 200_000  # their chips take 6 GB of the temporary folder


@dataclass(frozen=True, eq=False)
class Selection:
    """Some of the faces in memory or in a spool. None is copied until they are read."""

    whole: Aligned | Spool
    rows: Indices


@dataclass(frozen=True, eq=False)
class FaceSet:
    """One row for each face found. `sources` is its photo's place in the list given; `failures` has the rest.

    Photos of one session, such as a clip's frames, are too alike to show how well a person is recognised.
    """

    name: str
    store: Aligned | Selection
    quality: Floats
    people: Array
    sessions: Indices
    hashes: Bytes
    sources: Indices
    failures: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, rows: slice | Array) -> "FaceSet":
        columns = self.quality, self.people, self.sessions, self.hashes, self.sources
        every = self.store if isinstance(self.store, Selection) else Selection(self.store, np.arange(len(self)))
        store = Selection(every.whole, every.rows[rows])
        return FaceSet(self.name, store, *(column[rows] for column in columns), self.failures)  # type: ignore[call-arg,arg-type]

    def read(self) -> Aligned:
        """The aligned faces, in memory for as long as the caller keeps them."""
        return self.store.whole[self.store.rows] if isinstance(self.store, Selection) else self.store

    @cached_property
    def chips(self) -> Aligned:
        """The aligned faces, in memory for as long as this set lives."""
        return self.read()

    def distinct(self) -> "FaceSet":
        """Keep one of each set of duplicate photos, or none if they are filed under different people."""
        first = first_copies(self.hashes)
        disputed = np.isin(first, first[self.people != self.people[first]])
        kept = (first == np.arange(len(self))) & ~disputed
        return self if kept.all() else self[kept]


def gather(
    finder: FaceFinder,
    photos: Sequence[Source],
    people: Sequence[str],
    *,
    name: str = "photos",
    face: str = "largest",
    hints: Sequence[Hint | None] | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> FaceSet:
    """Find and align the face in each photo. A clip gives its middle frame.

    Files in one folder below their person's are one session, if that person has several such folders.
    """
    if len(photos) > MAX_PHOTOS:
        raise DataError(f"{name}: {len(photos):,} photos are over the limit of {MAX_PHOTOS:,}")
    spool = Spool(len(finder.locator.mean) if finder.locator else 5)
    quality, hashes = (
        np.empty((len(photos), MEASURES), np.float32),
        np.empty((len(photos), HASH_BYTES), np.uint8),
    )

    def look(index: int) -> tuple[Aligned, Floats, Bytes] | str:
        source = photos[index]
        try:
            photo = next(sample_frames(source, 1)) if is_video(source) else load_image(source)  # type: ignore[arg-type]
            hint = hints[index] if hints else None
            found = finder.given(photo, hint) if hint else finder.one(photo, face)[0]
        except (ImageError, NoFaceError, SeveralFacesError) as error:
            return str(error)
        chip = finder.align(photo, found)
        return chip, quality_of(chip, found.confidence, found.size), photo_hash(photo.grey)

    sources: list[int] = []
    failures = {}
    for index, seen in enumerate(threaded(look, range(len(photos)), jobs)):
        if isinstance(seen, str):
            failures[index] = seen
        else:
            row = len(sources)
            chip, quality[row], hashes[row] = seen
            spool.append(chip)
            sources.append(index)
        progress(f"finding faces in {name}", index + 1, len(photos))
    if not sources:
        raise DataError(f"{name}: no face found in any photo ({next(iter(failures.values()), 'there are none')})")
    rows, labels = slice(len(sources)), np.array(people)[sources]
    sessions = _sessions(photos, people)[sources]
    return FaceSet(
        name,
        Selection(spool, np.arange(len(spool))),
        quality[rows],
        labels,
        sessions,
        hashes[rows],
        np.array(sources),
        failures,
    )


def _sessions(photos: Sequence[Source], people: Sequence[str]) -> Indices:
    folders = [str(Path(name_of(photo)).parent) if isinstance(photo, str | os.PathLike) else "" for photo in photos]
    seen: dict[str, set[str]] = {}
    for folder, person in zip(folders, people, strict=True):
        seen.setdefault(person, set()).add(folder)
    first: dict[tuple[str, str], int] = {}
    return np.array(
        [
            first.setdefault((person, folder), index)
            if len(seen[person]) > 1 and Path(folder).name != person
            else index
            for index, (folder, person) in enumerate(zip(folders, people, strict=True))
        ]
    )


def ranks_within(people: Array, rng: np.random.Generator) -> Indices:
    """Each photo's place, from 0, in a random order of its person's photos."""
    labels = np.unique(people, return_inverse=True)[1]
    order = np.lexsort((rng.random(len(labels)), labels))
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def sample_rows(people: Array, most: int, each: int, rng: np.random.Generator) -> Indices:
    """At most `most` rows and `each` of a person. A quarter is kept for people with one photo, if there are so many."""
    _, labels, counts = np.unique(people, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(ranks_within(people, rng) < each)
    rows = rows[np.argsort(rng.permutation(len(counts))[labels[rows]], kind="stable")]
    alone, repeated = rows[counts[labels[rows]] == 1], rows[counts[labels[rows]] > 1]
    repeated = repeated[: most - min(len(alone), most // 4)]
    return np.sort(np.concatenate([repeated, alone[: most - len(repeated)]]))
