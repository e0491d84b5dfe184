"""k-means that repeats exactly and leaves no threads behind."""

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from mien._internal.arrays import Array


def centres(
    rows: Array,
    count: int,
    seed: int | np.random.RandomState | None,
    *,
    init: str = "random",
    max_iter: int = 30,
    weights: Array | None = None,
) -> Array:
    """`count` centres, from one start."""
    means = KMeans(count, init=init, n_init=1, max_iter=max_iter, random_state=seed)
    # OpenMP's threads would add up the centres in a varying order, and a process forked later would wait for them.
    with threadpool_limits(1, "openmp"):
        found: Array = means.fit(rows, sample_weight=weights).cluster_centers_
    return found
