"""Count more pairs than fit in memory, and keep the worst of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Array, Bools, Indices
from mien._internal.roc import ScoreCounts
from mien.evaluation.measures.reliability import Reliability

_SORTED = 256  # pairs looked at in each round of the search for the worst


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
        self._worst: dict[bool, list[ScoredPair]] = {True: [], False: []}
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
            rows = np.flatnonzero(scored & (kinds == kind))
            rows = rows[_worst_disjoint(flat[rows], kind, first.ravel()[rows], second.ravel()[rows], self._limit)]
            self._keep(kind, [ScoredPair(int(first.flat[i]), int(second.flat[i]), kind, float(flat[i])) for i in rows])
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
        for same, pairs in other._worst.items():
            self._keep(same, pairs)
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
        """The lowest-scoring same-person pairs, or the highest-scoring different-person ones, worst first.

        No photo is in two pairs of one list, because a single misfiled photo would otherwise fill it.
        """
        return self._worst[same]

    def _keep(self, same: bool, more: list[ScoredPair]) -> None:
        pairs = self._worst[same] + more
        scores, a, b = (np.array([getattr(pair, name) for pair in pairs]) for name in ("score", "a", "b"))
        self._worst[same] = [pairs[row] for row in _worst_disjoint(scores, same, a, b, self._limit)]

    def _add_reliability(self, more: Reliability) -> None:
        self.reliability = self.reliability + more if self.reliability else more


def _worst_disjoint(scores: Array, same: bool, a: Indices, b: Indices, limit: int) -> list[int]:
    """The rows of up to `limit` pairs, worst first, passing over any pair that shares a photo with a worse one."""
    merits, rows = scores if same else -scores, np.arange(len(scores))
    chosen: list[int] = []
    shown: set[int] = set()
    while len(chosen) < limit and len(rows := rows[~(np.isin(a[rows], [*shown]) | np.isin(b[rows], [*shown]))]):
        lowest = rows[np.argpartition(merits[rows], min(_SORTED, len(rows) - 1))[:_SORTED]]
        for row in lowest[np.argsort(merits[lowest], kind="stable")]:
            if len(chosen) < limit and shown.isdisjoint(photos := (a[row], b[row])):
                chosen.append(row)
                shown.update(photos)
    return chosen
