"""Aligned faces that wait on disk, so that memory does not grow with their number."""

import tempfile
import threading
import weakref
from copy import copy

import numpy as np

from mien._internal.arrays import Array
from mien.faces.aligned import CHIP, Aligned

_IN_MEMORY = 64 * 2**20  # bytes; only more faces than this go to the disk


class Spool:
    """The file has no name, so it is gone when the process ends, however that happens."""

    def __init__(self, points: int) -> None:
        self._record = np.dtype(
            [("image", np.uint8, (CHIP.height, CHIP.width)), ("landmarks", np.float32, (points, 2))]
        )
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (closed with the last selection)
        self._lock = threading.Lock()
        self._whole: Spool | None = None
        self._places: list[int] | Array = []
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._places)

    def append(self, chip: Aligned) -> None:
        """All appending comes before any reading."""
        assert isinstance(self._places, list)
        self._file.write(chip.images[0].tobytes() + chip.landmarks[0].astype(np.float32).tobytes())
        self._places.append(len(self))

    def select(self, rows: slice | Array) -> "Spool":
        """These faces, still on the disk."""
        selection = copy(self)
        selection._whole, selection._places = self._whole or self, np.asarray(self._places, np.int64)[rows]
        return selection

    def read(self) -> Aligned:
        images = np.empty((len(self), *self._record["image"].shape), np.uint8)
        landmarks = np.empty((len(self), *self._record["landmarks"].shape), np.float32)
        with self._lock:
            for row, place in enumerate(self._places):
                self._file.seek(place * self._record.itemsize)
                images[row], landmarks[row] = np.frombuffer(self._file.read(self._record.itemsize), self._record)[0]
        return Aligned(images, landmarks)
