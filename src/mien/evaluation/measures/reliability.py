"""Calibration: whether stated probabilities come true."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Doubles, Indices
from mien.errors import DataError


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
