"""Identification: where the right person comes among the candidates."""

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Doubles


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
