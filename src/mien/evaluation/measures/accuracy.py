"""Accuracy over folds, each at a threshold chosen on the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.roc import ScoreCounts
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
