"""The ROC and the measures that follow from it, for training and evaluation alike. A higher score means more alike.

A pair with no face has the score NaN. It is an error in accuracy, AUC and EER, whichever its label.
Rates at an operating point (the ROC, true accepts) count it as a false reject if it shows one
person. If it shows two it is left out of them: nobody was accepted, and it earns no credit either.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Doubles, Indices
from mien.errors import DataError


@dataclass(frozen=True, eq=False)
class Roc:
    """The rates of accepting at `score >= threshold`, from the strictest threshold down."""

    false_accepts: Doubles
    true_accepts: Doubles
    thresholds: Doubles


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """How many pairs of each kind have each score. Every threshold measure follows from this."""

    levels: Doubles  # ascending
    same: Indices
    different: Indices
    same_unscored: int = 0
    different_unscored: int = 0

    @classmethod
    def of(cls, scores: ArrayLike, same: ArrayLike) -> "ScoreCounts":
        values, labels = np.ravel(scores), np.ravel(same).astype(bool)
        scored = ~np.isnan(values)
        ones, many = np.unique(values[scored & labels], return_counts=True)
        twos, more = np.unique(values[scored & ~labels], return_counts=True)
        unscored = labels[~scored]
        return cls(ones.astype(float), many, 0 * many, int(unscored.sum()), 0) + cls(
            twos.astype(float), 0 * more, more, 0, int((~unscored).sum())
        )

    def __add__(self, other: "ScoreCounts") -> "ScoreCounts":
        levels = np.union1d(self.levels, other.levels)
        counts = np.zeros((2, len(levels)), np.int64)
        for part in (self, other):
            counts[:, np.searchsorted(levels, part.levels)] += np.stack([part.same, part.different])
        return ScoreCounts(
            levels,
            counts[0],
            counts[1],
            self.same_unscored + other.same_unscored,
            self.different_unscored + other.different_unscored,
        )

    @property
    def same_pairs(self) -> int:
        return int(self.same.sum()) + self.same_unscored

    @property
    def different_pairs(self) -> int:
        return int(self.different.sum()) + self.different_unscored

    def roc(self) -> Roc:
        true, false = self._accepted()
        return Roc(false / false[-1], true / self.same_pairs, np.append(np.inf, self.levels[::-1]))

    def auc(self) -> float:
        """The chance that a same-person pair outscores a different-person pair."""
        true, false = self._accepted()
        return float(np.trapezoid(true / self.same_pairs, false / self.different_pairs))

    def eer(self) -> float:
        """The rate at which the two kinds of error are equal, interpolated between thresholds."""
        rejects, accepts = self._error_rates()
        gap = accepts - rejects
        return float(max(np.interp(0, gap, accepts), np.interp(0, gap, rejects)))

    def true_accepts(self, far: float) -> float:
        """The highest true-accept rate of a threshold whose false-accept rate is at most `far`."""
        roc = self.roc()
        return float(roc.true_accepts[roc.false_accepts <= far][-1])

    def best_threshold(self, *, balanced: bool = False) -> float:
        """The threshold with the highest accuracy, midway between two scores."""
        rejects, accepts = self._error_rates()
        errors = rejects + accepts * (1 if balanced else self.different_pairs / self.same_pairs)
        between = np.concatenate([[-np.inf], (self.levels[:-1] + self.levels[1:]) / 2, [np.inf]])
        return float(between[::-1][errors.argmin()])

    def accuracy(self, threshold: float, *, balanced: bool = False) -> float:
        """The share of pairs decided rightly; if `balanced`, the mean of that share over the two kinds."""
        accepted = self.levels >= threshold
        right = np.array([self.same[accepted].sum(), self.different[~accepted].sum()])
        pairs = np.array([self.same_pairs, self.different_pairs])
        return float(np.mean(right[pairs > 0] / pairs[pairs > 0]) if balanced else right.sum() / pairs.sum())

    def _accepted(self) -> tuple[Indices, Indices]:
        for kind, counts in (("one person", self.same), ("two different people", self.different)):
            if not counts.any():
                raise DataError(f"can't measure errors: no pair of {kind} has a face in both photos")
        return np.append(0, self.same[::-1].cumsum()), np.append(0, self.different[::-1].cumsum())

    def _error_rates(self) -> tuple[Doubles, Doubles]:
        true, false = self._accepted()
        return 1 - true / self.same_pairs, (false + self.different_unscored) / self.different_pairs
