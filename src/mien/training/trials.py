"""Pairs of faces that an embedding has not learned from, with their similarities: what calibration needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Bools, Doubles, Floats, Indices
from mien._internal.parallel import batches, threaded
from mien.faces.quality import SINGLENESS
from mien.model.decision import usable
from mien.model.embedding import Embedding
from mien.model.scoring import Unpacked, all_similarities, unpack
from mien.model.template import Vectors
from mien.training.faceset import FaceSet, sample_rows

MOST_FACES = 4500
_MOST_POOLED = 10
_PAIRS_PER_COUPLE = 20  # more photo pairs of the same two people add no certainty
# Impostor pairs are ranked by similarity, and cut into strata that double in size. About this many are kept of each.
_STRATUM = 4000
_MOST_VALUES = 4_000_000  # similarities that are computed at once


@dataclass(frozen=True, eq=False)
class Trials:
    """`pairs` are rows of `quality` and `people`. A row is one photo, or several of one person pooled.

    Impostor pairs are sampled: all the most similar ones are kept, and ever fewer of the rest. `counts` tells how many
    pairs each one stands for. `worth` tells how many independent pairs those amount to, which is fewer where the same
    two people make many pairs.
    """

    similarities: Floats
    pairs: Indices
    counts: Indices
    worth: Doubles
    quality: Floats
    people: Array

    @cached_property
    def same(self) -> Bools:
        labels = np.unique(self.people, return_inverse=True)[1]
        same: Bools = labels[self.pairs[:, 0]] == labels[self.pairs[:, 1]]
        return same

    @property
    def pooled(self) -> Bools:
        return np.asarray((self.quality[:, SINGLENESS] < 1)[self.pairs].any(axis=1))

    @property
    def usable(self) -> Bools:
        return np.asarray(usable(self.quality)[self.pairs].all(axis=1))

    def evidence(self, rows: slice | Array) -> tuple[Floats, Floats, Floats]:
        """The arguments of `Decision.judge`."""
        return self.similarities[rows], self.quality[self.pairs[rows, 0]], self.quality[self.pairs[rows, 1]]

    def only(self, rows: Bools) -> "Trials":
        kept = {name: getattr(self, name)[rows] for name in ("similarities", "pairs", "counts", "worth")}
        return replace(self, **kept)

    @classmethod
    def join(cls, groups: Sequence["Trials"]) -> "Trials":
        offsets = np.cumsum([0, *(len(group.people) for group in groups)])
        moved = [replace(group, pairs=group.pairs + offset) for group, offset in zip(groups, offsets, strict=False)]
        return cls(*(np.concatenate([getattr(group, name) for group in moved]) for name in cls.__annotations__))


@dataclass(frozen=True, eq=False)
class Side:
    """Photos and pools of them, with the person, the sessions, and the number of that person's photos for each."""

    faces: Unpacked
    people: Array
    sessions: list[set[int]]
    photos: Indices

    @classmethod
    def of(
        cls, embedding: Embedding, faces: FaceSet, rng: np.random.Generator, vectors: Vectors | None = None
    ) -> "Side":
        """`vectors` saves encoding."""
        vectors = encode_all(embedding, faces) if vectors is None else vectors
        return cls.with_pools(embedding, faces, vectors, _pools(faces, rng))

    @classmethod
    def with_pools(cls, embedding: Embedding, faces: FaceSet, vectors: Vectors, groups: Sequence[Indices]) -> "Side":
        """A row for each of `faces`, and then one for each of these `groups` of their rows, pooled."""
        members = [*np.arange(len(faces))[:, None], *groups]
        pools = [embedding.pool(vectors[rows], faces.quality[rows]) for rows in groups]
        stacked = (
            np.vstack([single, *pooled]) for single, *pooled in zip((vectors, faces.quality), *pools, strict=True)
        )
        _, labels, photos = np.unique(faces.people, return_inverse=True, return_counts=True)
        firsts = [rows[0] for rows in members]
        sessions = [set(faces.sessions[rows].tolist()) for rows in members]
        return cls(unpack(embedding, *stacked), faces.people[firsts], sessions, photos[labels[firsts]])

    def __getitem__(self, rows: Indices) -> "Side":
        return Side(self.faces[rows], self.people[rows], [self.sessions[row] for row in rows], self.photos[rows])


def trials_of(embedding: Embedding, faces: FaceSet, rng: np.random.Generator, vectors: Vectors | None = None) -> Trials:
    """The pairs among `faces` and pools of them. `vectors` saves encoding."""
    side = Side.of(embedding, faces, rng, vectors)
    return trials_between(embedding, side, side, rng)


def trials_between(embedding: Embedding, a: Side, b: Side, rng: np.random.Generator) -> Trials:
    """Each row of `a` with each of `b`, once if they are one side. Pairs that share a session are left out."""
    people = np.concatenate([a.people, b.people])
    labels_a, labels_b = np.split(np.unique(people, return_inverse=True)[1], [len(a.people)])
    counted, total = embedding.similarity.counted, len(a.people) * len(b.people) // (1 + (a is b))
    blocks = batches(len(a.people), max(_MOST_VALUES // (len(b.people) * len(counted)), 1))
    # A sample of rows tells where each stratum begins.
    sample = rng.permutation(len(a.people))[blocks[0]]
    likeness = all_similarities(embedding, a.faces[sample], b.faces)[..., counted].sum(axis=2)
    ranks = _STRATUM * (2 ** np.arange(1, 32) - 1)
    impostors = likeness[labels_a[sample, None] != labels_b]
    edges = np.quantile(impostors, 1 - ranks[ranks < total][::-1] / total) if len(impostors) else np.zeros(0)

    def score(task: tuple[slice, np.random.Generator]) -> tuple[Floats, Indices, Indices]:
        block, chance = task
        similarities = all_similarities(embedding, a.faces[block], b.faces)
        same = labels_a[block, None] == labels_b
        counts = np.where(same, 1, 1 << len(edges) - np.searchsorted(edges, similarities[..., counted].sum(axis=2)))
        kept = chance.random(counts.shape, np.float32) * counts < 1
        kept = np.triu(kept, block.start + 1) if a is b else kept
        for row, column in np.argwhere(kept & same).tolist():
            kept[row, column] = a.sessions[block.start + row].isdisjoint(b.sessions[column])
        return similarities[kept], np.argwhere(kept) + np.array([block.start, 0]), counts[kept]

    scored = threaded(score, zip(blocks, rng.spawn(len(blocks)), strict=True))
    similarities, pairs, counts = (np.concatenate(column) for column in zip(*scored, strict=True))
    (rows, columns), offset = pairs.T, 0 if a is b else len(a.people)
    couple = a.photos[rows] * b.photos[columns] / np.where(labels_a[rows] == labels_b[columns], 2, 1)
    worth = counts * np.minimum(_PAIRS_PER_COUPLE / couple, 1)
    quality = np.vstack([a.faces.quality[:offset], b.faces.quality])
    return Trials(similarities, pairs + np.array([0, offset]), counts, worth, quality, people[-len(quality) :])


def join_without_repeats(groups: Sequence[Trials]) -> Trials:
    """Two people's pairs are kept only from the first group that has them both. A repeated pair adds no certainty."""
    kept = []
    for done, group in enumerate(groups):
        repeated = np.zeros(len(group.pairs), bool)
        for earlier in groups[:done]:
            repeated |= np.isin(group.people, earlier.people)[group.pairs].all(axis=1)
        kept.append(group.only(~repeated))
    return Trials.join(kept)


def encode_all(embedding: Embedding, faces: FaceSet, jobs: int | None = None) -> Vectors:
    parts = threaded(lambda batch: embedding.encode(faces[batch].read()), batches(len(faces), 32), jobs)
    return np.concatenate(list(parts))


def choose_faces(faces: FaceSet, most: int, rng: np.random.Generator) -> FaceSet:
    """At most `most` faces, spread over the people."""
    return faces[sample_rows(faces.people, most, max(6, most // len(set(faces.people))), rng)]


def _pools(faces: FaceSet, rng: np.random.Generator) -> list[Indices]:
    """Up to two sets of each person's usable photos, from different sessions, as an enrolment or a clip would give."""
    pools, good = [], usable(faces.quality)
    for person in np.unique(faces.people):
        rows = np.flatnonzero((faces.people == person) & good)
        sessions = rng.permutation(np.unique(faces.sessions[rows]))
        for part in np.split(sessions, [rng.integers(max(len(sessions) - 1, 1)) + 1]):
            chosen = rows[np.isin(faces.sessions[rows], part[: rng.integers(2, _MOST_POOLED + 1)])]
            if len(chosen) > 1:
                pools.append(chosen)
    return pools
