"""Which parts of two faces spoke for a match, and which against."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from PIL import Image

from mien._internal.arrays import Doubles, Floats
from mien.errors import MienError, NoFaceError
from mien.faces.aligned import CHIP, Aligned
from mien.faces.quality import SHARPNESS
from mien.faces.regions import REGIONS, region_map
from mien.images import BlankImageError, load_image, read_if_open
from mien.model import inputs, reading
from mien.model.explanation_picture import draw_explanation
from mien.model.inputs import Photos
from mien.model.model import Model
from mien.model.result import Result
from mien.model.template import Template, Templates
from mien.video import is_video, sample_frames

_BLUR, _FEATHER = CHIP.eye_distance / 8, CHIP.eye_distance / 32
_MOST_SOURCES = 16  # of a long list, to choose the representative face from
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Explanation:
    """`regions` shares out the result's score among the parts of the two `faces`, in log odds.

    Positive values spoke for the same person, and negative ones against. They add up to the score. For a list or a
    clip, the face is its most typical one.
    """

    result: Result
    regions: dict[str, float]
    faces: tuple[Aligned, Aligned]

    def picture(self, *, palette: bool = False) -> Image.Image:
        """Both aligned faces, tinted by region, beside a chart of `regions`. With a `palette` it is quicker to save."""
        picture = draw_explanation(self.result, self.regions, self.faces)
        return picture if palette else picture.convert("RGB")


def explain(
    model: Model,
    a: Photos,
    b: Photos,
    *,
    far: float | None = None,
    frr: float | None = None,
    face: str | None = None,
    names: tuple[str | None, str | None] = (None, None),
) -> Explanation:
    """`model.verify(a, b)`, with the part that each region played. `names` are what errors call the two sides."""
    model.rates(far, frr)
    (a, first_name), (b, second_name) = inputs.prepared(a, b, names)
    result, templates = reading.verify(model, a, b, far, frr, face or model.face, (first_name, second_name))
    return explain_result(model, result, list(zip((a, b), templates, strict=True)), face)


def explain_result(
    model: Model, result: Result, sides: Sequence[tuple[Photos, Template]], face: str | None = None
) -> Explanation:
    """Explain a `result` that is known already, given the photos and the template of each of its two `sides`."""
    faces = [(_typical(model, photos, template, face or model.face), template) for photos, template in sides]
    # Blurring a region out of either face takes away its part in their similarity, so one face is enough.
    softer, sharper = sorted(faces, key=lambda each: (each[1].quality[SHARPNESS], each[1].vector.tobytes()))
    x, y = (
        (template.vector[None] if template.face else model.embedding.encode(chip)).astype(np.float32)
        for chip, template in (sharper, softer)
    )
    variants = np.concatenate([x, _encode(model, _blurred_in_turn(sharper[0]))])
    lost, possible = (_losses(model, variants, other) for other in (y, x))
    parts = _shared_out(result.score, lost, possible, _slope(model, sharper[1], softer[1]))
    return Explanation(result, dict(zip(REGIONS, parts.tolist(), strict=True)), (faces[0][0], faces[1][0]))


def _shared_out(score: float, lost: Doubles, possible: Doubles, slope: float) -> Doubles:
    """part_r = w_r score + slope (lost_r - w_r sum(lost)), which sums to the score.

    w_r is the region's share of the loss that is `possible`: that against the face itself. A region gets that share
    of the score, and more or less as far as it matched better or worse than the whole face.
    """
    weights = possible.clip(_TINY) / possible.clip(_TINY).sum()
    parts: Doubles = weights * score + slope * (lost - weights * lost.sum())
    return parts


def _losses(model: Model, variants: Floats, other: Floats) -> Doubles:
    """How much less similar to `other` each later row is than the first."""
    similarities = model.embedding.similarity.fused.pairs(variants, other)[:, 0].astype(np.float64)
    losses: Doubles = similarities[0] - similarities[1:]
    return losses


def _slope(model: Model, a: Template, b: Template) -> float:
    """Log odds for each unit of similarity at this pair's quality, between the average face and a perfect match."""
    ends = Templates.of([replace(b, vector=vector) for vector in (a.vector, np.zeros_like(a.vector))])
    perfect, average = model.judge(ends, Templates.of([a])).score
    vectors = ends.vectors.astype(np.float32)
    return float(max(perfect - average, 0) / max(_losses(model, vectors, vectors[:1])[0], _TINY))


def _encode(model: Model, chips: Aligned) -> Floats:
    return model.embedding.encode(chips).astype(np.float32)


def _blurred_in_turn(chip: Aligned) -> Aligned:
    """The chip with each region blurred."""
    sharp = chip.images[0].astype(np.float32)
    change = cv2.GaussianBlur(sharp, (0, 0), _BLUR) - sharp
    labels = region_map(chip.landmarks[0])
    masks = (cv2.GaussianBlur((labels == label).astype(np.float32), (0, 0), _FEATHER) for label in range(len(REGIONS)))
    images = np.rint([sharp + mask * change for mask in masks]).astype(np.uint8)
    return Aligned(images, np.repeat(chip.landmarks, len(images), axis=0))


def _typical(model: Model, photos: Photos, template: Template, choice: str) -> Aligned:
    """The face in `photos` that is nearest to their `template`."""
    listed = [read_if_open(each)[0] for each in (photos if isinstance(photos, list | tuple) else [photos])]
    if any(isinstance(each, Template) for each in listed):
        raise MienError("an explanation needs photos, not templates")
    if template.face and len(listed) == 1:
        [photo] = inputs.detailed(listed[0], load_image(listed[0]), [template.face])
        return model.finder.align(photo, template.face)
    chips = [chip for source in listed[:: -(-len(listed) // _MOST_SOURCES)] for chip in _chips(model, source, choice)]
    return min(chips, key=lambda chip: float(np.linalg.norm(_encode(model, chip) - template.vector)))


def _chips(model: Model, source: Any, choice: str) -> Iterator[Aligned]:
    if not is_video(source):
        with suppress(NoFaceError, BlankImageError):  # a frame that the template left out
            photo = load_image(source)
            yield model.finder.align(photo, model.finder.one(photo, choice)[0])
        return
    for frame in sample_frames(source):
        with suppress(NoFaceError):
            yield from (model.finder.align(frame, face) for face in model.finder.rivals(frame, choice))
