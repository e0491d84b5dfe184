"""Copies of training faces in simulated conditions, found and aligned again as a photo would be."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien._internal.arrays import Floats
from mien._internal.parallel import threaded
from mien.faces import ibug
from mien.faces.aligned import Aligned
from mien.faces.finder import FaceFinder
from mien.faces.geometry import as_complex, as_points, fit_similarity
from mien.faces.quality import WIDTH, quality_of
from mien.faces.warp import resample
from mien.training.conditions import painted
from mien.training.faceset import FaceSet

Look = Sequence[tuple[str, int]]
"""Conditions to paint one over the other, each with the seed of its setup."""


def simulate(faces: FaceSet, looks: Sequence[Look], finder: FaceFinder, rng: np.random.Generator) -> FaceSet:
    """Each face with its look. The face also moves a little, so that an empty look gives the next frame of a burst."""
    chips, seeds = faces.read(), rng.integers(2**32, size=len(faces))

    def spoil(row: int) -> tuple[Aligned, Floats]:
        grain = np.random.default_rng(seeds[row])
        image, shape, confidence = chips.images[row], as_complex(chips.landmarks[row]), 1.0
        for name, setup in looks[row]:
            image = painted(name, image, shape, setup, grain)
        moved = shape + complex(*grain.normal(0, 1, 2)) + complex(*grain.normal(0, 0.02, 2)) * (shape - shape.mean())
        if finder.locator:
            moved, confidence = finder.locator.locate(image, finder.locator.pose(moved))
        inner = ibug.INNER if finder.locator else slice(None)
        a, b = fit_similarity(shape[inner], moved[inner])
        chip = Aligned(resample(image, (a, b), *image.shape[::-1])[None], as_points((moved - b) / a)[None])
        return chip, quality_of(chip, confidence, faces.quality[row, WIDTH])

    spoilt, quality = zip(*threaded(spoil, range(len(faces))), strict=True)
    images, landmarks = (np.concatenate([getattr(chip, name) for chip in spoilt]) for name in ("images", "landmarks"))
    return replace(faces, store=Aligned(images, landmarks), quality=np.array(quality))
