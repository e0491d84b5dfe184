"""Pairs of faces that an embedding has not learned from, with their similarities: what calibration needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Bools, Floats, Indices
from mien._internal.parallel import batches, threaded
from mien.faces.aligned import Aligned
from mien.faces.quality import SINGLENESS
from mien.model.embedding import Embedding
from mien.model.template import Vectors
from mien.training.faceset import FaceSet, sample_rows

MOST_FACES = 1500
_MOST_VALUES = 6_000_000  # similarities kept of one group's strangers
_ALIKE_SHARE, _LEAST_ALIKE = 0.003, 5000  # of the pairs of strangers
_MOST_POOLED = 8


@dataclass(frozen=True, eq=False)
class Trials:
    """`pairs` are rows of `quality` and `people`. A row is one photo, or several of one person pooled.

    A `stand_in` is picked from another collection, to resemble one that calibration has not seen.
    """

    similarities: Floats
    pairs: Indices
    quality: Floats
    people: Array
    stand_in: bool = False

    @cached_property
    def same(self) -> Bools:
        labels = np.unique(self.people, return_inverse=True)[1]
        same: Bools = labels[self.pairs[:, 0]] == labels[self.pairs[:, 1]]
        return same

    @property
    def pooled(self) -> Bools:
        several = self.quality[:, SINGLENESS] < 1
        pooled: Bools = several[self.pairs[:, 0]] | several[self.pairs[:, 1]]
        return pooled

    def evidence(self, rows: slice | Array) -> tuple[Floats, Floats, Floats]:
        """The arguments of `Decision.judge`."""
        return self.similarities[rows], self.quality[self.pairs[rows, 0]], self.quality[self.pairs[rows, 1]]

    def only(self, rows: Bools) -> "Trials":
        return replace(self, similarities=self.similarities[rows], pairs=self.pairs[rows])

    @classmethod
    def join(cls, groups: Sequence["Trials"]) -> "Trials":
        offsets = np.cumsum([0, *(len(group.people) for group in groups)])
        return cls(
            np.concatenate([group.similarities for group in groups]),
            np.concatenate([group.pairs + offset for group, offset in zip(groups, offsets, strict=False)]),
            np.concatenate([group.quality for group in groups]),
            np.concatenate([group.people for group in groups]),
        )


def first_meetings(groups: Sequence[Trials]) -> Trials:
    """Join the groups, keeping two people's pairs from the first that has them. A repeated pair adds no certainty."""
    names = np.unique(np.concatenate([group.people for group in groups]))
    met, kept = np.zeros((len(names), len(names)), bool), []
    for group in groups:
        a, b = np.searchsorted(names, group.people)[group.pairs].T
        kept.append(group.only(~met[a, b]))
        met[a, b] = met[b, a] = True
    return Trials.join(kept)


def encode_all(embedding: Embedding, chips: Aligned, jobs: int | None = None) -> Vectors:
    return np.concatenate(list(threaded(lambda batch: embedding.encode(chips[batch]), batches(len(chips), 32), jobs)))


def choose_faces(faces: FaceSet, most: int, rng: np.random.Generator) -> FaceSet:
    """At most `most` faces, spread over the people."""
    return faces[sample_rows(faces.people, most, max(6, most // len(set(faces.people))), rng)]


def trials_of(embedding: Embedding, faces: FaceSet, rng: np.random.Generator, vectors: Vectors | None = None) -> Trials:
    """Every pair among `faces` and pools of them, but for those that share a session. `vectors` saves encoding."""
    vectors = encode_all(embedding, faces.chips) if vectors is None else vectors
    members = [np.array([row]) for row in range(len(faces))] + _pools(faces, rng)
    pools = [embedding.pool(vectors[rows], faces.quality[rows]) for rows in members[len(faces) :]]
    values = np.vstack([vectors, *(vector for vector, _ in pools)]).astype(np.float32)
    quality = np.vstack([faces.quality, *(measure for _, measure in pools)])
    people = faces.people[[rows[0] for rows in members]]
    labels, sessions = (
        np.unique(people, return_inverse=True)[1],
        [set(faces.sessions[rows]) for rows in members],
    )
    pairs = np.column_stack(np.triu_indices(len(members), 1))
    same = labels[pairs[:, 0]] == labels[pairs[:, 1]]
    kept = rng.random(len(pairs)) * len(pairs) * len(embedding.similarity.starts) < _MOST_VALUES
    kept[same] = [sessions[a].isdisjoint(sessions[b]) for a, b in pairs[same].tolist()]
    pairs = pairs[kept]
    return Trials(embedding.similarity.matrix(values, values)[pairs[:, 0], pairs[:, 1]], pairs, quality, people)


def alike_conditions(trials: Trials, counted: Bools) -> Trials | None:
    """The pairs most alike in pose, light and camera, as all pairs from one studio or kiosk are. None if too few."""
    strangers = ~trials.same
    if counted.all() or _ALIKE_SHARE * strangers.sum() < _LEAST_ALIKE:
        return None
    conditions = trials.similarities[:, ~counted].sum(axis=1)
    return replace(trials.only(conditions > np.quantile(conditions[strangers], 1 - _ALIKE_SHARE)), stand_in=True)


def _pools(faces: FaceSet, rng: np.random.Generator) -> list[Indices]:
    """Up to two sets of each person's photos, from different sessions, as an enrolment or a clip would give."""
    pools = []
    for person in np.unique(faces.people):
        rows = np.flatnonzero(faces.people == person)
        sessions = rng.permutation(np.unique(faces.sessions[rows]))
        for half in np.array_split(sessions, 2):
            chosen = np.flatnonzero(np.isin(faces.sessions, half[: rng.integers(1, _MOST_POOLED + 1)]))
            if len(chosen) > 1:
                pools.append(chosen)
    return pools
