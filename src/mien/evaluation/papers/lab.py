"""The collections that experiments share, and the measure that sweeps use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mien._internal.arrays import Bools, Floats, Indices
from mien.datasets.ytf import read_ytf
from mien.evaluation.bench import Bench
from mien.evaluation.lfw import list_lfw
from mien.evaluation.measures import ScoreCounts, fold_accuracy
from mien.evaluation.method import Method
from mien.evaluation.protocols.cosines import project
from mien.evaluation.protocols.pair_list import PairList
from mien.faces.aligned import Aligned
from mien.metrics.pairs import draw_pairs
from mien.model.embedding import Channel
from mien.model.model import Model
from mien.model.recipes import RECIPES
from mien.training.faceset import FaceSet, ranks_within, sample_rows

Row = dict[str, Any]
Steps = Iterator[tuple[str, Callable[[], Row]]]
"""An experiment's rows: each one's label, and the work that gives its figures."""

PHOTOS = 2000
_IMPOSTORS, _FOLDS, _MOST_OF_ONE = 100_000, 10, 8
_KEPT = ("accuracy", "standard_error", "auc", "eer", "pairs", "no_face")


@dataclass(frozen=True, eq=False)
class Lab:
    """`data` holds the folders lfw, orl, yaleb and ytf. Each is read when it is first needed.

    Sweeps learn from `photos` of View 1's training photos.
    """

    data: Path
    bench: Bench
    photos: int = PHOTOS

    @cached_property
    def view1(self) -> PairList:
        return list_lfw(self.bench, self.data / "lfw", 1)

    @cached_property
    def training(self) -> FaceSet:
        return self.sample(self.photos)

    def sample(self, photos: int) -> FaceSet:
        faces, rng = self.view1.faces_of(self.view1.training(0)), np.random.default_rng(self.bench.seed)
        return faces[sample_rows(faces.people, photos, _MOST_OF_ONE, rng)]

    @cached_property
    def test(self) -> FaceSet:
        """View 1's test people who have two or more photos."""
        faces = self.view1.faces_of(self.view1.held[0])
        ranks = ranks_within(faces.people, np.random.default_rng(0))
        return faces[(ranks < _MOST_OF_ONE) & np.isin(faces.people, faces.people[ranks > 0])]

    @cached_property
    def studio(self) -> FaceSet:
        """ORL and Yale B as one collection."""
        sets = self.bench.folder(self.data / "orl"), self.bench.folder(self.data / "yaleb", crops=True)
        columns = [(each.chips.images, each.chips.landmarks, each.quality, each.people, each.hashes) for each in sets]
        images, landmarks, quality, people, hashes = map(np.concatenate, zip(*columns, strict=True))
        rows = np.arange(len(people))
        return FaceSet("ORL and Yale B", Aligned(images, landmarks), quality, people, rows, hashes, rows)

    @cached_property
    def model(self) -> Model:
        """The default recipe, from View 1's training people who are not in YouTube Faces."""
        filmed = [video.person for video in read_ytf(self.data / "ytf", 1).videos]
        faces = self.view1.faces_of(self.view1.training(0) & ~np.isin(self.view1.people, filmed))
        return Method(RECIPES["default"]).trained(self.bench, faces, self.test)

    @cached_property
    def pairs(self) -> tuple[Indices, Bools]:
        """Of the test faces. View 1's own 1,000 pairs are too few to tell settings apart."""
        rng, people = np.random.default_rng(0), self.test.people
        drawn, same = draw_pairs(people, rng)
        impostors = rng.integers(len(people), size=(_IMPOSTORS, 2))
        pairs = np.vstack([drawn[same], impostors[people[impostors[:, 0]] != people[impostors[:, 1]]]])
        return pairs, np.arange(len(pairs)) < same.sum()

    def score(self, channel: Channel) -> Row:
        """Balanced accuracy on `pairs`, in folds of people, each at the threshold of the others."""
        (pairs, same), chips = self.pairs, self.test.chips
        vectors = project(channel, chips, list(np.arange(len(chips))[:, None]), self.bench.jobs)
        scores: Floats = channel.metric.similarity.fused.matrix(vectors, vectors)[pairs[:, 0], pairs[:, 1], 0]
        folds = np.unique(self.test.people, return_inverse=True)[1][pairs[:, 0]] % _FOLDS
        accuracy, counts = fold_accuracy(scores, same, folds, balanced=True), ScoreCounts.of(scores, same)
        return {
            "accuracy": accuracy.mean,
            "standard_error": accuracy.standard_error,
            "auc": counts.auc(),
            "eer": counts.eer(),
            "folds": list(accuracy.folds),
            "pairs": len(same),
            "same_pairs": counts.same_pairs,
            "dimensions": channel.describe(chips[:1]).shape[1],
        }


def brief(figures: Row) -> Row:
    """An evaluation's main figures. They hold no file or person's name."""
    return {key: figures[key] for key in _KEPT}
