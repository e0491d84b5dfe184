"""Draw an explanation. Pillow does it, because importing matplotlib would double the time of `mien verify`."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mien.faces.aligned import CHIP, Aligned
from mien.faces.regions import REGIONS, region_map
from mien.model.result import Result

# Blue and orange stay apart for colour-blind readers.
_FOR, _AGAINST, _INK, _FAINT = (0, 114, 210), (235, 105, 0), (25, 30, 38), (95, 102, 112)
_ZOOM, _MARGIN, _TOP, _CHART = 2, 24, 96, 380
_WIDTH, _HEIGHT = CHIP.width * _ZOOM, CHIP.height * _ZOOM
_STRONGEST_TINT = 0.5


def draw_explanation(result: Result, regions: dict[str, float], faces: tuple[Aligned, Aligned]) -> Image.Image:
    picture = Image.new("RGB", (2 * _WIDTH + _CHART + 4 * _MARGIN, _TOP + _HEIGHT + 2 * _MARGIN + 8), "white")
    pen = ImageDraw.Draw(picture)
    headline = {"same": "Same person", "different": "Different people", "unsure": f"Unsure: {result.reason}"}
    _write(pen, _MARGIN, 34, headline[result.verdict], 24)
    _write(pen, _MARGIN, 66, f"Probability {result.probability_in_words()}", 15, _FAINT)
    largest = max(*map(abs, regions.values()), 1e-9)
    shares = [regions[name] / largest for name in REGIONS]
    for place, (name, side, face) in enumerate(zip("AB", (result.a, result.b), faces, strict=True)):
        left = _MARGIN + place * (_WIDTH + _MARGIN)
        picture.paste(_tinted(face, shares), (left, _TOP))
        caption = f"{name}: the most typical of {side.photos} photos" if side.photos > 1 else name
        _write(pen, left + _WIDTH / 2, _TOP + _HEIGHT + 22, caption, 16, anchor="mm")
    _chart(pen, 2 * _WIDTH + 3 * _MARGIN, regions, largest)
    return picture


def _tinted(face: Aligned, shares: list[float]) -> Image.Image:
    """Drawn at twice the size and reduced, for smooth borders."""
    labels = region_map(face.landmarks[0], 2 * _ZOOM)
    grey = cv2.resize(face.images[0], labels.shape[::-1], interpolation=cv2.INTER_CUBIC)
    colours = np.array([[_FOR if share > 0 else _AGAINST] for share in [*shares, 0]])
    greys = np.arange(256)[:, None]
    tints = greys + _STRONGEST_TINT * np.abs([*shares, 0])[:, None, None] * (colours - greys)
    palette = np.array([tints, 0.45 * tints + 0.55 * 255], np.uint8)  # by border or not, region and grey level
    borders = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    entries = np.ravel_multi_index((borders, labels, grey), palette.shape[:3])
    return Image.fromarray(palette.reshape(-1, 3).take(entries, axis=0)).reduce(2)


def _chart(pen: ImageDraw.ImageDraw, left: int, regions: dict[str, float], largest: float) -> None:
    axis, reach, row = left + 226, 104, 44
    for sign, colour, words, anchor in ((-1, _AGAINST, "spoke against", "rm"), (1, _FOR, "spoke for", "lm")):
        near, far = sorted((axis + 8 * sign, axis + 22 * sign))
        pen.rectangle((near, _TOP + 5, far, _TOP + 19), colour)
        _write(pen, axis + 28 * sign, _TOP + 12, words, 16, anchor=anchor)
    for place, (name, value) in enumerate(regions.items()):
        middle, end = _TOP + 60 + place * row, axis + reach * value / largest
        _write(pen, left, middle, name, 16)
        pen.rectangle((min(axis, end), middle - 12, max(axis, end), middle + 12), _FOR if value > 0 else _AGAINST)
        digits = 2 - int(np.clip(np.floor(np.log10(largest)), -2, 2))
        shift, anchor = (6, "lm") if value > 0 else (-6, "rm")
        _write(pen, end + shift, middle, f"{value:+.{digits}f}", 13, _FAINT, anchor)
    pen.line((axis, _TOP + 36, axis, _TOP + 40 + len(regions) * row), _FAINT)
    _write(pen, left, _TOP + _HEIGHT - 8, "Similarity lost when the region is blurred out.", 14, _FAINT)
    _write(pen, left, _TOP + _HEIGHT + 12, "The stronger the tint, the more it counted.", 14, _FAINT)


def _write(
    pen: ImageDraw.ImageDraw, x: float, y: float, text: str, size: int, ink: tuple[int, ...] = _INK, anchor: str = "lm"
) -> None:
    pen.text((x, y), text, ink, ImageFont.load_default(size), anchor)
