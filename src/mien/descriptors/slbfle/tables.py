"""What each of the 2^K codes adds to a histogram."""

import numpy as np

from mien._internal.arrays import Array, Bytes
from mien._internal.parallel import batches
from mien.descriptors.slbfle.lasso import centred_bits
from mien.descriptors.slbfle.learning import Learned

_VOTES = 6  # the largest positive coefficients of a code that are kept


def vote_table(learned: Learned) -> tuple[Array, Bytes]:
    """Bins and 8-bit weights, each `(2^K, votes)`."""
    bits = learned.W.shape[1]
    if learned.coefficients is None:
        codes, centres = centred_bits(np.arange(1 << bits), bits), learned.dictionary
        halves = np.square(centres).sum(axis=1) / 2
        nearest = [np.argmax(codes[part] @ centres.T - halves, axis=1) for part in batches(len(codes), 1024)]
        return np.concatenate(nearest).astype(np.uint16)[:, None], np.ones((len(codes), 1), np.uint8)
    # The complement of code c is 2^K - 1 - c, so the upper half of the table is the lower one upside down.
    atoms, values = learned.coefficients.atoms, learned.coefficients.values
    atoms, values = np.vstack([atoms, atoms[::-1]]), np.vstack([values, -values[::-1]])
    largest = np.argsort(-values, axis=1)[:, :_VOTES]
    kept = np.maximum(np.take_along_axis(values, largest, 1), 0)
    return np.take_along_axis(atoms, largest, 1), np.rint(kept * (255 / kept.max())).astype(np.uint8)
