"""Recognise a photo again after it has been copied, resized or saved anew."""

from collections.abc import Iterator

import cv2
import numpy as np

from mien._internal.arrays import Bools, Bytes, Floats, Indices
from mien._internal.parallel import batches
from mien.faces.detection import shrink

HASH_BYTES = 32
_NEAR = 10  # of 256 bits


def photo_hash(grey: Bytes) -> Bytes:
    """The signs of the photo's 256 lowest spatial frequencies. No picture can be recovered from them."""
    small = cv2.resize(shrink(grey, min(128 / max(grey.shape), 1)), (32, 32), interpolation=cv2.INTER_AREA)
    return np.packbits(cv2.dct(small.astype(np.float32))[:16, :16] > 0)


def first_copies(hashes: Bytes) -> Indices:
    """For each photo, the first one that it is a copy of. That is itself if it is new."""
    return np.concatenate([near.argmax(axis=1) for near in _near(hashes, hashes)])


def among(hashes: Bytes, known: Bytes) -> Bools:
    """Whether each photo is a copy of a `known` one."""
    return np.concatenate([np.zeros(0, bool), *(near.any(axis=1) for near in _near(hashes, known))])


def _near(hashes: Bytes, others: Bytes) -> Iterator[Bools]:
    signs = _signs(others).T
    for batch in batches(len(hashes), 512):
        yield _signs(hashes[batch]) @ signs >= 8 * HASH_BYTES - 2 * _NEAR


def _signs(hashes: Bytes) -> Floats:
    return np.unpackbits(hashes, axis=1).astype(np.float32) * 2 - 1
