"""A benchmark of listed pairs in folds that share no person, such as LFW or YouTube Faces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from mien._internal.arrays import Array, Bools, Indices
from mien.evaluation.bench import faces_key
from mien.evaluation.cache import key_of
from mien.training.duplicates import among
from mien.training.faceset import FaceSet

UNTESTED = -1
_PARTS = 10


@dataclass(frozen=True, eq=False)
class PairList:
    """An item is a photo or a video. `members[i]` are its rows in `faces`, and `paths[i]` shows it.

    `photos` are the files that `faces` were sought in, which for videos are their frames.
    `pairs` are of items. A pair's fold is the one that tests it, or `UNTESTED` if it is only for training.
    `held[k]` marks the items of fold k's people. `balanced` weighs the two kinds of pair alike in accuracy.
    """

    faces: FaceSet
    photos: Sequence[Path]
    members: Sequence[Indices]
    paths: Sequence[Path]
    people: Array
    pairs: Indices
    same: Bools
    folds: Indices
    held: Sequence[Bools]
    balanced: bool = False

    @cached_property
    def key(self) -> str:
        layout = self.sizes, np.concatenate(self.members), self.pairs, self.same, self.folds, *self.held
        return key_of("listed", faces_key(self.faces), *layout)

    @cached_property
    def sizes(self) -> Indices:
        return np.array([len(rows) for rows in self.members])

    @cached_property
    def middles(self) -> Indices:
        """Each item's middle row in `faces`, or -1 if it has no face."""
        return np.array([rows[len(rows) // 2] if len(rows) else -1 for rows in self.members])

    @cached_property
    def scorable(self) -> Bools:
        both: Bools = self.sizes[self.pairs].min(axis=1) > 0
        return both

    @cached_property
    def tested(self) -> Bools:
        tested: Bools = self.folds != UNTESTED
        return tested

    @cached_property
    def parts(self) -> Indices:
        """Of the tested pairs, for thresholds and standard errors: their folds, or tenths of the only one."""
        folds, same = self.folds[self.tested], self.same[self.tested]
        if len(self.held) > 1:
            return folds
        parts = np.empty_like(folds)
        for kind in (same, ~same):
            parts[kind] = np.arange(kind.sum()) * _PARTS // max(kind.sum(), 1)
        return parts

    @property
    def impostor_pairs(self) -> int:
        """How many pairs of two people the folds hold, listed or not, with a face or not."""
        counts = (np.unique(self.people[held], return_counts=True)[1] for held in self.held)
        return sum(int(each.sum() ** 2 - (each**2).sum()) // 2 for each in counts)

    def training(self, fold: int) -> Bools:
        """The items that may be learned from for this fold: neither its people's, nor copies of their photos."""
        held = self.held[fold]
        return ~held & ~self.items_of(among(self.faces.hashes, self.faces_of(held).hashes))

    def without(self, items: Bools) -> "PairList":
        """With these items in no pair and in no fold."""
        kept, held = ~items[self.pairs].any(axis=1), [held & ~items for held in self.held]
        return replace(self, pairs=self.pairs[kept], same=self.same[kept], folds=self.folds[kept], held=held)

    def items_of(self, rows: Bools) -> Bools:
        """Whether each item has any of these rows of `faces`."""
        owners = np.repeat(np.arange(len(self.members)), self.sizes)
        return np.isin(np.arange(len(self.members)), owners[rows[np.concatenate(self.members)]])

    def faces_of(self, items: Bools) -> FaceSet:
        return self.faces[np.concatenate([np.zeros(0, np.int64), *compress(self.members, items)])]
