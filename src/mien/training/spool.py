"""Aligned faces that wait on disk, so that memory does not grow with their number."""

import tempfile
import threading
import weakref

import numpy as np

from mien._internal.arrays import Indices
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
        self._count = 0
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._count

    def append(self, chip: Aligned) -> None:
        """All appending comes before any reading."""
        self._file.write(chip.images[0].tobytes() + chip.landmarks[0].astype(np.float32).tobytes())
        self._count += 1

    def __getitem__(self, places: Indices) -> Aligned:
        images = np.empty((len(places), *self._record["image"].shape), np.uint8)
        landmarks = np.empty((len(places), *self._record["landmarks"].shape), np.float32)
        with self._lock:
            for row, place in enumerate(places):
                self._file.seek(place * self._record.itemsize)
                images[row], landmarks[row] = np.frombuffer(self._file.read(self._record.itemsize), self._record)[0]
        return Aligned(images, landmarks)
