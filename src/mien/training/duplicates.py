"""Recognise a photo again after it has been copied, resized or saved anew."""

import cv2
import numpy as np

from mien._internal.arrays import Bools, Bytes, Indices
from mien.faces.detection import shrink

HASH_BYTES = 32
_NEAR = 10  # of 256 bits


def photo_hash(grey: Bytes) -> Bytes:
    """The signs of the photo's 256 lowest spatial frequencies. No picture can be recovered from them."""
    small = cv2.resize(shrink(grey, min(128 / max(grey.shape), 1)), (32, 32), interpolation=cv2.INTER_AREA)
    return np.packbits(cv2.dct(small.astype(np.float32))[:16, :16] > 0)


def first_copies(hashes: Bytes) -> Indices:
    """For each photo, the first one that it is a copy of. That is itself if it is new."""
    return _first_near(hashes, hashes)


def among(hashes: Bytes, known: Bytes) -> Bools:
    """Whether each photo is a copy of a `known` one."""
    return _first_near(hashes, known) < len(known)


def _first_near(hashes: Bytes, others: Bytes) -> Indices:
    """For each hash, the first of `others` that is near it, or their number if none is."""
    words, other_words = (np.ascontiguousarray(each).view(np.uint64) for each in (hashes, others))
    first, last_words = np.full(len(hashes), len(others)), other_words[:, -1].copy()
    for row, own in enumerate(words):
        # The word of the highest frequencies alone rules out nearly all other photos.
        candidates = np.flatnonzero(np.bitwise_count(last_words ^ own[-1]) <= _NEAR)
        if len(near := candidates[np.bitwise_count(other_words[candidates] ^ own).sum(axis=1) <= _NEAR]):
            first[row] = near[0]
    return first
