"""Draw an explanation. Pillow does it, because importing matplotlib would double the time of `mien verify`.

The picture has a palette, which makes it several times as quick to encode. The palette holds a ramp from dark to light
for plain grey, one for each region's tint, and the chart's two colours. Plain grey comes first, so text can be drawn
smoothly as on a grey image.
"""

from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mien._internal.arrays import Array
from mien.faces.aligned import CHIP, Aligned
from mien.faces.regions import REGIONS, region_map
from mien.model.result import Result

_BLUE, _ORANGE = (0, 114, 210), (235, 105, 0)  # these stay apart for colour-blind readers
_LEVELS = 31
_INK, _FAINT, _WHITE, _FOR, _AGAINST = 3, 12, _LEVELS - 1, 8 * _LEVELS, 8 * _LEVELS + 1  # places in the palette
_ZOOM, _MARGIN, _TOP, _CHART = 2, 24, 96, 380
_WIDTH, _HEIGHT = CHIP.width * _ZOOM, CHIP.height * _ZOOM
_LEFT = 2 * _WIDTH + 3 * _MARGIN
_AXIS, _REACH, _FIRST_ROW, _ROW = _LEFT + 226, 104, _TOP + 60, 44
_STRONGEST_TINT = 0.5
_FULL_TINT = 1.0  # log odds; where no region counts for this much, all are drawn fainter


def draw_explanation(result: Result, regions: dict[str, float], faces: tuple[Aligned, Aligned]) -> Image.Image:
    picture = _blank().copy()
    headline = {"same": "Same person", "different": "Different people", "unsure": f"Unsure: {result.reason}"}
    _write(picture, _MARGIN, 34, headline[result.verdict], 24)
    _write(picture, _MARGIN, 66, f"Probability {result.probability_in_words()}", 15, _FAINT)
    for place, (name, side, face) in enumerate(zip("AB", (result.a, result.b), faces, strict=True)):
        left = _MARGIN + place * (_WIDTH + _MARGIN)
        picture.paste(_shaded(face), (left, _TOP))
        caption = f"{name}: the most typical of {side.photos} photos" if side.photos > 1 else name
        _write(picture, left + _WIDTH / 2, _TOP + _HEIGHT + 22, caption, 16, align=0.5)
    largest = max(*map(abs, regions.values()), _FULL_TINT)
    for place, name in enumerate(REGIONS):
        value, middle = regions[name], _FIRST_ROW + place * _ROW
        end = _AXIS + round(_REACH * value / largest)
        picture.paste(_FOR if value > 0 else _AGAINST, (min(_AXIS, end), middle - 12, max(_AXIS, end), middle + 12))
        _write(picture, end + (6 if value > 0 else -6), middle, f"{value:+.1f}", 13, _FAINT, align=value <= 0)
    picture.paste(_FAINT, (_AXIS, _TOP + 36, _AXIS + 1, _TOP + 40 + len(REGIONS) * _ROW))
    picture.putpalette(_palette(np.array([0, *(regions[name] / largest for name in REGIONS)])))
    return picture


@cache
def _blank() -> Image.Image:
    """All that is the same in every picture."""
    picture = Image.new("L", (_LEFT + _CHART + _MARGIN, _TOP + _HEIGHT + 2 * _MARGIN + 8), _WHITE)
    for sign, colour, words in ((-1, _AGAINST, "spoke against"), (1, _FOR, "spoke for")):
        near, far = sorted((_AXIS + 8 * sign, _AXIS + 22 * sign))
        picture.paste(colour, (near, _TOP + 5, far, _TOP + 19))
        _write(picture, _AXIS + 28 * sign, _TOP + 12, words, 16, align=sign < 0)
    for place, name in enumerate(REGIONS):
        _write(picture, _LEFT, _FIRST_ROW + place * _ROW, name, 16)
    _write(picture, _LEFT, _TOP + _HEIGHT - 8, "Log odds, which add up to the score.", 14, _FAINT)
    _write(picture, _LEFT, _TOP + _HEIGHT + 12, "The stronger the tint, the more it counted.", 14, _FAINT)
    return picture


def _shaded(face: Aligned) -> Image.Image:
    """Each pixel's grey level on its region's ramp, with light borders between regions."""
    labels = region_map(face.landmarks[0], _ZOOM)
    grey = cv2.resize(face.images[0], labels.shape[::-1], interpolation=cv2.INTER_CUBIC)
    levels = cv2.normalize(grey, grey, 0, _WHITE, cv2.NORM_MINMAX)
    borders = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    levels[borders] = (levels[borders] + _WHITE) // 2
    ramps = _LEVELS * np.array([*range(1, len(REGIONS) + 1), 0], np.uint8)
    return Image.fromarray(levels + ramps.take(labels))


def _palette(shares: Array) -> bytes:
    greys = np.linspace(0, 255, _LEVELS)[:, None]
    colours = np.where(shares[:, None, None] > 0, _BLUE, _ORANGE)
    ramps = greys + _STRONGEST_TINT * np.abs(shares)[:, None, None] * (colours - greys)
    return np.vstack([ramps.reshape(-1, 3), _BLUE, _ORANGE]).round().astype(np.uint8).tobytes()


def _write(picture: Image.Image, x: float, y: int, text: str, size: int, ink: int = _INK, align: float = 0) -> None:
    """`y` is the middle of the line, and `align` the share of its width that lies left of `x`."""
    words = [_lettering(f"{word} ", size) for word in text.split(" ")]
    left = round(x - align * (sum(word.width for word in words) - _lettering(" ", size).width))
    for word in words:
        picture.paste(ink, (left, y - size), word)
        left += word.width


@lru_cache(1000)
def _lettering(word: str, size: int) -> Image.Image:
    """A mask. Setting type is slow, and most words recur."""
    font = ImageFont.load_default(size)
    mask = Image.new("L", (round(font.getlength(word)), 2 * size))
    ImageDraw.Draw(mask).text((0, size), word, 255, font, "lm")
    return mask
