"""Tell an identity card's faint second portrait from a second person."""

from dataclasses import replace

import numpy as np

from mien.faces.aligned import CHIP
from mien.faces.finder import Face
from mien.images import Photo
from mien.model.matcher import Matcher
from mien.model.template import Templates

_FAINT = 0.7  # of the portrait's contrast
_LEAST_SCORE = -2.0  # log odds; lettering over a faint portrait can take it a little below even


def is_reprint(matcher: Matcher, photo: Photo, portrait: Face, other: Face) -> bool:
    """Whether `other` shows the person in `portrait` again: as surely as `same` needs, or faintly and plausibly.

    Such portraits are small and overprinted by design, so the limits of quality don't apply.
    """
    first, second = (Templates.of([matcher.template_of(photo, face)]) for face in (portrait, other))
    judged = replace(matcher.judge(first, second), usable=np.ones(1, bool))
    (dark, light), (other_dark, other_light) = (_tones(matcher, photo, face) for face in (portrait, other))
    # A face in shadow has little contrast too, but is not paler.
    faint = other_light - other_dark < _FAINT * (light - dark) and other_dark > dark and other.size < portrait.size
    return bool(matcher.decision.verdicts(judged)[0] > 0 or (faint and judged.score[0] > _LEAST_SCORE))


def _tones(matcher: Matcher, photo: Photo, face: Face) -> tuple[float, float]:
    """The dark and light shades between the brows and the mouth. Lettering covers too little to move them."""
    (x, y), reach = CHIP.between_eyes, CHIP.eye_distance * 0.75
    crop = matcher.finder.align(photo, face).images[0]
    inner = crop[int(y - reach / 2) : int(y + 2 * reach), int(x - reach) : int(x + reach)]
    dark, light = np.percentile(inner, (20, 80))
    return float(dark), float(light)
