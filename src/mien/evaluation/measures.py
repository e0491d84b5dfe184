"""Measures of verification, identification and calibration. A higher score means more alike.

A pair with no face has the score NaN. It is an error in accuracy, AUC and EER, whichever its label.
Rates at an operating point (the ROC, true accepts, groups) count it as a false reject if it shows one
person. If it shows two it is left out of them: nobody was accepted, and it earns no credit either.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Array, Bools, Doubles, Indices
from mien._internal.roc import ScoreCounts as ScoreCounts
from mien.errors import DataError


@dataclass(frozen=True)
class FoldAccuracy:
    folds: tuple[float, ...]
    thresholds: tuple[float, ...]

    @property
    def mean(self) -> float:
        return float(np.mean(self.folds))

    @property
    def standard_error(self) -> float:
        return float(np.std(self.folds, ddof=1) / np.sqrt(len(self.folds)))


def fold_accuracy(scores: ArrayLike, same: ArrayLike, folds: ArrayLike, *, balanced: bool = False) -> FoldAccuracy:
    """Each fold's accuracy at the threshold that is best on the other folds."""
    scores, same, folds = np.asarray(scores), np.asarray(same), np.asarray(folds)
    parts = [ScoreCounts.of(scores[folds == fold], same[folds == fold]) for fold in np.unique(folds)]
    return accuracy_across(parts, balanced=balanced)


def accuracy_across(folds: Sequence[ScoreCounts], *, balanced: bool = False) -> FoldAccuracy:
    """`fold_accuracy` for scores that are already counted, one ScoreCounts to a fold."""
    if len(folds) < 2:
        raise DataError("choosing a threshold on other folds needs at least 2 folds")
    others = [[*folds[:i], *folds[i + 1 :]] for i in range(len(folds))]
    thresholds = [sum(rest[1:], rest[0]).best_threshold(balanced=balanced) for rest in others]
    accuracies = [fold.accuracy(t, balanced=balanced) for fold, t in zip(folds, thresholds, strict=True)]
    return FoldAccuracy(tuple(accuracies), tuple(thresholds))


def ranks(scores: ArrayLike, query_people: ArrayLike, gallery_people: ArrayLike) -> Doubles:
    """The place of each query's own person among the gallery's people, from (queries, gallery) scores.

    A person's score is their best photo's. Ties count against the query. With no face, or nobody to
    find, the rank is infinite.
    """
    order = np.argsort(gallery_people, kind="stable")
    people, starts = np.unique(np.asarray(gallery_people)[order], return_index=True)
    best = np.fmax.reduceat(np.asarray(scores)[:, order], starts, axis=1)
    own = np.fmax.reduce(np.where(np.asarray(query_people)[:, None] == people, best, np.nan), axis=1)
    return np.where(np.isnan(own), np.inf, (best >= own[:, None]).sum(axis=1))


def cmc(query_ranks: ArrayLike, max_rank: int = 20) -> Doubles:
    """The cumulative match curve: element k - 1 is the rank-k rate."""
    return np.array([np.mean(np.asarray(query_ranks) <= k) for k in range(1, max_rank + 1)])


@dataclass(frozen=True, eq=False)
class Reliability:
    """Stated probabilities against outcomes, in equal bins, at even odds: each kind of pair weighs half.

    Pairs with no face state no probability and are left out.
    """

    counts: Indices  # (2, bins): different-person pairs, then same-person pairs
    sums: Doubles  # (2, bins): of their probabilities

    @classmethod
    def of(cls, probabilities: ArrayLike, same: ArrayLike, bins: int = 10) -> "Reliability":
        stated, labels = np.ravel(probabilities), np.ravel(same).astype(bool)
        scored = ~np.isnan(stated)
        stated = stated[scored]
        if stated.size and not 0 <= stated.min() <= stated.max() <= 1:
            raise ValueError("probabilities must lie between 0 and 1")
        cells = np.minimum((stated * bins).astype(np.int64), bins - 1) + bins * labels[scored]
        sums = np.bincount(cells, stated, 2 * bins).astype(float)
        return cls(np.bincount(cells, minlength=2 * bins).reshape(2, bins), sums.reshape(2, bins))

    def __add__(self, other: "Reliability") -> "Reliability":
        return Reliability(self.counts + other.counts, self.sums + other.sums)

    def bins(self) -> tuple[Doubles, Doubles, Doubles]:
        """For each bin that has pairs: the mean probability, the share that are the same, and its weight."""
        totals = 2 * self.counts.sum(axis=1, keepdims=True)
        if not totals.all():
            raise DataError("can't measure calibration without both same-person and different-person pairs")
        used = self.counts.any(axis=0)
        shares, stated = self.counts[:, used] / totals, self.sums[:, used] / totals
        weight = shares.sum(axis=0)
        return stated.sum(axis=0) / weight, shares[1] / weight, weight

    def error(self) -> float:
        """Expected calibration error."""
        stated, observed, weight = self.bins()
        return float(weight @ np.abs(stated - observed))


@dataclass(frozen=True)
class Rate:
    """An error rate with its 95% interval."""

    value: float
    low: float
    high: float
    pairs: int


@dataclass(frozen=True)
class GroupRates:
    """Error rates among pairs whose people are both in the group; None where there is no such pair."""

    group: str
    people: int
    false_rejects: Rate | None
    false_accepts: Rate | None


class GroupTally:
    """Counts each person's errors, a block of pairs at a time. `groups[i]` is person i's, or None."""

    def __init__(self, groups: Sequence[str | None]) -> None:
        self._names, self._group = np.unique([group or "" for group in groups], return_inverse=True)
        self._counts = np.zeros((2, 2, len(groups)), np.int64)  # different or same; errors or pairs; person

    def add(self, scores: ArrayLike, threshold: ArrayLike, a: ArrayLike, b: ArrayLike) -> None:
        """Count pairs of the people numbered `a` and `b`. The arguments broadcast."""
        values, limit, first, second = np.broadcast_arrays(scores, threshold, a, b)
        same, accepted = first == second, values >= limit
        different = ~same & (self._group[first] == self._group[second]) & ~np.isnan(values)
        size = len(self._group)
        for kind, pairs, wrong, sides in (
            (0, different, accepted, (first, second)),
            (1, same, ~accepted, (first,)),
        ):
            for person in sides:
                self._counts[kind, 0] += np.bincount(person[pairs & wrong], minlength=size)
                self._counts[kind, 1] += np.bincount(person[pairs], minlength=size)

    def merge(self, other: "GroupTally") -> Self:
        self._counts += other._counts
        return self

    def rates(self) -> list[GroupRates]:
        groups = [(str(name), self._counts[..., self._group == i]) for i, name in enumerate(self._names)]
        return [
            GroupRates(name, counts.shape[-1], _rate(counts[1], sides=1), _rate(counts[0], sides=2))
            for name, counts in groups
            if name
        ]


def _rate(counts: Indices, sides: int) -> Rate | None:
    """Wilson's interval, for as many independent pairs as would give the variance seen between people.

    `counts` holds each person's errors and pairs, and each pair is counted for `sides` people.
    """
    errors, trials = counts[:, counts[1] > 0]
    people, pairs = len(trials), int(trials.sum()) // sides
    if not pairs:
        return None
    p = errors.sum() / trials.sum()
    variance = np.sum((errors - p * trials) ** 2) / pairs**2 * people / max(people - sides, 1)
    # With no spread to go by, each person, or each two people, count as one trial.
    units = people if sides == 1 else people * (people - 1) // 2
    n = min(pairs, p * (1 - p) / variance if variance > 1e-24 else units)
    z = 1.96
    centre, half = p + z**2 / (2 * n), z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
    low, high = (centre - half) / (1 + z**2 / n), (centre + half) / (1 + z**2 / n)
    return Rate(float(p), float(np.clip(low, 0, p)), float(np.clip(high, p, 1)), pairs)


@dataclass(frozen=True)
class ScoredPair:
    a: int
    b: int
    same: bool
    score: float


class ScoreTally:
    """Counts any number of pairs, a block at a time, in bounded memory. Use one to a thread, and merge.

    Scores are rounded down to 15 significant bits, so no range has to be known beforehand.
    """

    _DROPPED = 2**9 - 1  # the low bits of a float32
    _BUFFERED = 2_000_000

    def __init__(self, worst: int = 12) -> None:
        self.reliability: Reliability | None = None
        self._limit = worst
        self._worst: list[ScoredPair] = []
        self._counts = ScoreCounts.of([], [])
        self._pending: list[tuple[Array, Bools]] = []
        self._pending_size = 0

    def add(
        self,
        scores: ArrayLike,
        same: ArrayLike,
        a: ArrayLike,
        b: ArrayLike,
        probabilities: ArrayLike | None = None,
    ) -> None:
        """Count the pairs of the photos numbered `a` and `b`. The first four arguments broadcast."""
        values, labels, first, second = np.broadcast_arrays(np.atleast_1d(scores), np.asarray(same, bool), a, b)
        flat, kinds = values.ravel(), labels.flatten()
        scored = ~np.isnan(flat)
        for kind in (True, False):
            bar = [pair.score for pair in self.worst(same=kind)]
            chosen = scored & (kinds == kind)
            if bar and len(bar) == self._limit:
                chosen &= flat < bar[-1] if kind else flat > bar[-1]
            found = np.flatnonzero(chosen)
            if len(found) > self._limit:
                found = found[np.argpartition(flat[found] * (1 if kind else -1), self._limit)[: self._limit]]
            self._keep([ScoredPair(int(first.flat[i]), int(second.flat[i]), kind, float(flat[i])) for i in found])
        if probabilities is not None:
            self._add_reliability(Reliability.of(probabilities, kinds))
        bits = flat.astype(np.float32).view(np.int32)
        rounded = ((bits + (bits >> 31 & self._DROPPED)) & ~self._DROPPED).view(np.float32)
        self._pending.append((rounded, kinds))
        self._pending_size += len(kinds)
        if self._pending_size >= self._BUFFERED:
            self.counts()

    def merge(self, other: "ScoreTally") -> Self:
        self._counts += other.counts()
        self._keep(other._worst)
        if other.reliability:
            self._add_reliability(other.reliability)
        return self

    def counts(self) -> ScoreCounts:
        if self._pending:
            scores, same = zip(*self._pending, strict=True)
            self._counts += ScoreCounts.of(np.concatenate(scores), np.concatenate(same))
            self._pending, self._pending_size = [], 0
        return self._counts

    def worst(self, *, same: bool) -> list[ScoredPair]:
        """The lowest-scoring same-person pairs, or the highest-scoring different-person ones, worst first."""
        pairs = (pair for pair in self._worst if pair.same == same)
        return sorted(pairs, key=lambda pair: pair.score, reverse=not same)[: self._limit]

    def _keep(self, pairs: list[ScoredPair]) -> None:
        self._worst += pairs
        self._worst = self.worst(same=True) + self.worst(same=False)

    def _add_reliability(self, more: Reliability) -> None:
        self.reliability = self.reliability + more if self.reliability else more
