"""Error rates for groups of people, with intervals that allow for pairs that share people."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Indices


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
