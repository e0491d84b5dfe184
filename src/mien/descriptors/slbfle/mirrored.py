"""Average a descriptor over a face and its mirror image, which cancels much of a turn of the head."""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Floats
from mien.descriptors.base import Descriptor
from mien.faces import ibug
from mien.faces.aligned import Aligned


@dataclass(frozen=True)
class Mirrored:
    descriptor: Descriptor

    def describe(self, faces: Aligned) -> Floats:
        landmarks = faces.landmarks.copy()
        landmarks[..., 0] = faces.images.shape[2] - 1 - landmarks[..., 0]
        if landmarks.shape[1] == ibug.POINTS:
            landmarks = landmarks[:, ibug.MIRROR]
        rows = self.descriptor.describe(Aligned(np.ascontiguousarray(faces.images[:, :, ::-1]), landmarks))
        rows += self.descriptor.describe(faces)
        rows /= 2
        return rows
