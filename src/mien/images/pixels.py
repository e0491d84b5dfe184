"""Bring decoded pixels of any mode and depth to 8 bits, a tile at a time, so that no second full-size copy is made."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from mien._internal.arrays import Array, Bytes
from mien.errors import ImageError
from mien.images.photo import check_size

_TILE = 512


def tiles(image: Image.Image, scale: int) -> Iterator[tuple[int, int, Image.Image]]:
    """Parts that cover `image`, each with its corner in a copy that is reduced by `scale`, a power of two."""
    step = max(_TILE, scale)
    for top in range(0, image.height, step):
        for left in range(0, image.width, step):
            box = left, top, min(left + step, image.width), min(top + step, image.height)
            yield left // scale, top // scale, image.crop(box)


def flattened(image: Image.Image, mode: str, scale: int, name: str) -> Image.Image:
    """A copy of a loaded image in the 8-bit `mode`, reduced by `scale`, with anything transparent laid on white."""
    # Screen grabs leave the fourth channel at zero throughout.
    transparent = image.has_transparency_data and image.getbbox(alpha_only=True) is not None
    if not transparent and image.mode in ("L", "RGB") and (scale == 1 or image.mode == mode):
        return image.convert(mode) if scale == 1 else image.reduce(scale)
    deep = image.mode.startswith(("I", "F"))
    white = white_level((np.asarray(tile) for _, _, tile in tiles(image, 1)), name) if deep else 255
    result = Image.new(mode, (-(-image.width // scale), -(-image.height // scale)))
    for left, top, tile in tiles(image, scale):
        if deep:
            tile = Image.fromarray(to_bytes(np.asarray(tile), white))
        elif tile.mode == "LAB":
            tile = tile.getchannel("L")
        elif transparent:
            tile = _on_white(tile, mode)
        tile.info = {}  # or Pillow would warn of transparency that it can't convert
        result.paste(tile.convert(mode).reduce(scale), (left, top))
    return result


def _on_white(tile: Image.Image, mode: str) -> Image.Image:
    tile = tile.convert("LA" if tile.mode in ("LA", "La") else "RGBA")
    canvas = Image.new(mode, tile.size, "white")
    canvas.paste(tile.convert(mode), mask=tile.getchannel("A"))
    return canvas


def from_array(array: Array, name: str) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] > 4):
        raise ImageError(f"{name}: shape {array.shape} is not (height, width) or (height, width, 3 or 4)")
    if array.dtype.kind not in "uif":
        raise ImageError(f"{name}: pixels must be integers or floats, not {array.dtype}")
    check_size(array.shape[1], array.shape[0], name)
    if array.dtype == np.uint8:
        return Image.fromarray(np.ascontiguousarray(array))
    if array.ndim == 3 and array.shape[2] in (2, 4):  # 12-bit colour may come with 16-bit alpha
        parts = array[..., :-1], array[..., -1]
        return Image.fromarray(np.dstack([to_bytes(part, white_level([part], name)) for part in parts]))
    return Image.fromarray(to_bytes(array, white_level([array], name)))


def white_level(parts: Iterable[Array], name: str) -> int:
    """The top of the smallest usual range that holds all these values, since files rarely state it."""
    extremes = np.array([(part.min(), part.max()) for part in parts])
    low, high = float(extremes.min()), float(extremes.max())
    if not np.isfinite([low, high]).all():
        raise ImageError(f"{name}: the image holds NaN or infinite values")
    floats = extremes.dtype.kind == "f"
    slack = 0.25 if floats else 0.0  # resampling makes floats overshoot their range a little
    whites = [1] * floats + [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    white = next((white for white in whites if high <= white * (1 + slack)), None)
    if white is None or low < -slack * white:
        raise ImageError(f"{name}: values run from {low:g} to {high:g}; use 0-1, 0-255 or 0-65535")
    return int(white)


def to_bytes(array: Array, white: int) -> Bytes:
    result = np.empty(array.shape, np.uint8)
    rows = max(_TILE**2 // array.shape[1], 1)
    for top in range(0, len(array), rows):
        band = array[top : top + rows].astype(np.float32) * (255 / white)
        result[top : top + rows] = np.rint(band).clip(0, 255)
    return result
