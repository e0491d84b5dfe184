"""Labelled pairs from labelled people."""

import numpy as np

from mien._internal.arrays import Array, Bools, Indices
from mien.errors import DataError

_PAIRS_PER_PERSON = 20


def draw_pairs(people: Array, rng: np.random.Generator) -> tuple[Indices, Bools]:
    """Up to `_PAIRS_PER_PERSON` pairs of each person's rows, and as many pairs of two people."""
    _, labels, counts = np.unique(people, return_inverse=True, return_counts=True)
    if len(counts) < 2 or counts.max() < 2:
        raise DataError("learning from pairs needs at least two people, and two photos of one of them")
    order, starts = np.argsort(labels, kind="stable"), np.cumsum(counts) - counts
    chosen = []
    for rows in np.split(order, starts[1:]):
        rows = rng.permutation(rows)[: 2 * _PAIRS_PER_PERSON]
        chosen.append(rng.permutation(rows[np.column_stack(np.triu_indices(len(rows), 1))])[:_PAIRS_PER_PERSON])
    matched = np.vstack(chosen)
    owners = labels[matched[:, 0]]
    # In `order`, the rows after the owner's, wrapping around, belong to other people.
    others = (starts[owners] + rng.integers(counts[owners], len(labels))) % len(labels)
    pairs = np.vstack([matched, np.column_stack([matched[:, 0], order[others]])])
    return pairs, np.arange(len(pairs)) < len(matched)
