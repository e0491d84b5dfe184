"""Faces as worse cameras would have taken them."""

from dataclasses import replace

import numpy as np

from mien.arrays import Bytes
from mien.faces.aligned import CHIP, Aligned
from mien.faces.degrade import blur, crop, shade
from mien.faces.geometry import as_complex
from mien.faces.landmarks import LandmarkLocator
from mien.faces.quality import WIDTH, traits_of
from mien.model.faceset import FaceSet

STYLES = ("blurred", "cropped", "side-lit")
# Left, top, right and bottom margins of the chip that are lost to a passport crop and to the tightest one.
_LOOSE, _TIGHT = np.array([15, 10, 15, 25]), np.array([42, 58, 42, 50])


def degraded(chips: Aligned, style: str, rng: np.random.Generator) -> Aligned:
    return Aligned(np.array([_degrade(image, style, rng) for image in chips.images]), chips.landmarks)


def simulate(faces: FaceSet, style: str, locator: LandmarkLocator | None, rng: np.random.Generator) -> FaceSet:
    """A collection in which every photo shares one fault, which makes strangers look alike."""
    chips = degraded(faces.chips, style, rng)
    fits = [
        locator.confidence(image, as_complex(shape)) if locator else 1.0
        for image, shape in zip(chips.images, chips.landmarks, strict=True)
    ]
    traits = np.array([traits_of(chips[row : row + 1], fit, faces.traits[row, WIDTH]) for row, fit in enumerate(fits)])
    return replace(faces, name=f"{faces.name}, {style}", chips=chips, traits=traits)


def _degrade(image: Bytes, style: str, rng: np.random.Generator) -> Bytes:
    if style == "blurred":
        return blur(image, rng, 3.5)
    if style == "side-lit":
        image = shade(image, rng, complex(CHIP.width / 2, CHIP.height / 2), 2 * CHIP.eye_distance)
    tightness = rng.uniform(0.85 if style == "side-lit" else 0, 1)
    return crop(image, *np.maximum(_LOOSE + tightness * (_TIGHT - _LOOSE) + rng.normal(0, 3, 4), 1).astype(int))
