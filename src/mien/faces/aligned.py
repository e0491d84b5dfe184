"""Aligned faces: the common input of every descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes, Floats


@dataclass(frozen=True)
class Aligned:
    """Grey images `(n, height, width)` and their landmarks `(n, points, 2)` as x, y."""

    images: Bytes
    landmarks: Floats

    @classmethod
    def joined(cls, parts: Sequence["Aligned"]) -> "Aligned":
        return cls(np.concatenate([each.images for each in parts]), np.concatenate([each.landmarks for each in parts]))

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: slice | Array) -> "Aligned":
        return Aligned(self.images[rows], self.landmarks[rows])


@dataclass(frozen=True)
class Crop:
    """A frame for faces: its size, the distance between the eyes and their row, all in pixels."""

    width: int
    height: int
    eye_distance: float
    eye_row: float

    @property
    def between_eyes(self) -> Array:
        return np.array([(self.width - 1) / 2, self.eye_row])

    def cut(self, chips: Aligned) -> Aligned:
        """Reframe faces that are aligned in `CHIP`."""
        if self == CHIP:
            return chips
        zoom = self.eye_distance / CHIP.eye_distance
        shift = self.between_eyes - zoom * CHIP.between_eyes
        matrix = np.column_stack([zoom * np.eye(2), shift])
        images = np.empty((len(chips), self.height, self.width), np.uint8)
        for chip, image in zip(chips.images, images, strict=True):
            cv2.warpAffine(chip, matrix, (self.width, self.height), image, borderMode=cv2.BORDER_REPLICATE)
        return Aligned(images, (zoom * chips.landmarks + shift).astype(np.float32))


CHIP = Crop(width=160, height=192, eye_distance=48.0, eye_row=80.0)
"""The frame in which every face is first aligned. It holds the whole head."""
