"""The objective, from sums over the vectors that share a code. docs/slbfle.md derives it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien._internal.arrays import Doubles, Floats, Indices
from mien._internal.jit import kernel
from mien.descriptors.slbfle.lasso import centred_bits
from mien.descriptors.slbfle.stiefel import Quadratic


class Terms(NamedTuple):
    """J1 to J4, or their weights."""

    reconstruction: float
    quantisation: float
    balance: float
    variance: float


@dataclass(frozen=True)
class Tally:
    """Vectors x grouped by code. A vector whose top bit is set counts as -x under the complement.

    `shares` and `sums` are each code's count and sum of x, over N. `targets` are the codes as b - 0.5,
    and `imbalance` is the mean of b - 0.5 before any complement is taken.
    """

    codes: Indices
    shares: Doubles
    sums: Doubles
    targets: Doubles
    imbalance: Doubles


class Objective:
    """J = J1 + lambda1 J2 + lambda2 J3 + lambda3 J4 on the rows of `vectors`."""

    def __init__(self, vectors: Floats, weights: Terms) -> None:
        self.vectors, self.weights = vectors, weights
        self.mean = vectors.mean(axis=0, dtype=np.float64)
        self.moment = (vectors.T @ vectors).astype(np.float64) / len(vectors)
        self.covariance = self.moment - np.outer(self.mean, self.mean)

    def tally(self, W: Doubles) -> Tally:
        bits, n = W.shape[1], len(self.vectors)
        counts, sums = _group(self.vectors, self.vectors @ W.astype(np.float32))
        plain, complement = np.split(counts, 2)[0], np.split(counts[::-1], 2)[0]
        codes = np.flatnonzero(plain + complement)
        targets = centred_bits(codes, bits)
        imbalance = (plain - complement)[codes] @ targets / n
        return Tally(codes, (plain + complement)[codes] / n, sums[codes] / n, targets, imbalance)

    def terms(self, W: Doubles, tally: Tally, rebuilt: Doubles, penalties: Doubles) -> Terms:
        """`rebuilt` is D a and `penalties` is gamma |a|_1, for each code of `tally`."""
        agreement = np.vdot(W, tally.sums.T @ tally.targets)
        return Terms(
            reconstruction=float(tally.shares @ (np.square(tally.targets - rebuilt).sum(axis=1) + penalties)),
            quantisation=float(W.shape[1] / 4 - 2 * agreement + np.vdot(W, self.moment @ W)),
            balance=float(tally.imbalance @ tally.imbalance),
            variance=-float(np.vdot(W, self.covariance @ W)),
        )

    def relaxed(self, tally: Tally, rebuilt: Doubles) -> Quadratic:
        """J as a function of W, up to a constant, with W'x standing for b - 0.5 in J1 and J3."""
        one, lambda1, lambda2, lambda3 = self.weights
        Q = (one + lambda1) * self.moment + lambda2 * np.outer(self.mean, self.mean) - lambda3 * self.covariance
        return Quadratic(Q, tally.sums.T @ (one * rebuilt + lambda1 * tally.targets))


@kernel
def _group(vectors: Floats, responses: Floats) -> tuple[Indices, Doubles]:
    bits = responses.shape[1]
    counts, sums = np.zeros(1 << bits, np.int64), np.zeros((1 << bits - 1, vectors.shape[1]))
    for n in range(len(vectors)):
        code = 0
        for k in range(bits):
            code |= int(responses[n, k] >= 0) << k
        counts[code] += 1
        top = code >> bits - 1
        code ^= top * (len(counts) - 1)
        for j in range(vectors.shape[1]):
            sums[code, j] += (1 - 2 * top) * vectors[n, j]
    return counts, sums
