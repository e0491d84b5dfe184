"""Deal people into folds, so that each can be scored by a model that has not learned from them."""

import numpy as np

from mien._internal.arrays import Array, Bools

_FOLDS = 4
_MOST_HELD = 3600  # people; their impostor pairs show a rate of 1e-7. Any others are never held out


def hold_out(people: Array, rng: np.random.Generator) -> list[Bools]:
    """Folds of people, as masks of rows.

    Only people in one fold are compared. So a small set is dealt out several times, until most couples share a fold.
    """
    _, labels, counts = np.unique(people, return_inverse=True, return_counts=True)
    folds = min(_FOLDS if len(counts) > 100 else 3, (counts > 1).sum() // 2)
    masks = []
    for _ in range(1 if len(counts) > 100 else 4):
        order = np.lexsort((rng.random(len(counts)), counts == 1))[:_MOST_HELD]
        masks += [np.isin(labels, order[fold::folds]) for fold in range(folds)]
    return masks
