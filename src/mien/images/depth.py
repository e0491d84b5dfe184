"""Pillow keeps only the high byte of 16-bit colour, which is nearly black if a camera filled 10 to 14 of the bits.

Such a file is decoded a second time with its byte order reversed, which gives the low bytes. Averaging is linear, so
each half is reduced before they are added, and only one full-size image exists at a time.
"""

import sys
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from mien._internal.arrays import Floats
from mien.errors import ImageError
from mien.images.formats import read_header
from mien.images.pixels import from_array, tiles

_REVERSED = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_GREY_AND_ALPHA = "LA;16B"  # Pillow can't reverse this one, but can read its four bytes as four channels
_HIGH_BYTE_OF_14_BITS = 63


def hides_low_bytes(image: Image.Image) -> bool:
    """Whether an image that is not yet loaded has 16-bit colour."""
    parts = getattr(image, "tile", None)
    deep = image.format in ("PNG", "TIFF") and parts and ";16" in _raw_mode(parts[0].args)
    return bool(deep) and image.mode in ("RGB", "RGBA")


def with_low_bytes(high: Image.Image, stream: IO[bytes], scale: int, name: str) -> Image.Image | None:
    """The image reduced by `scale` and stretched to 8 bits; `high` is then emptied. None if its high bytes suffice."""
    if any(np.asarray(tile)[..., :3].max() > _HIGH_BYTE_OF_14_BITS for _, _, tile in tiles(high, 1)):
        return None
    if high.format == "TIFF" and high.getexif().get(ExifTags.Base.PlanarConfiguration) == 2:
        raise ImageError(f"{name}: can't read a planar TIFF with 10 to 14 bits in this compression; save it as PNG")
    values = np.zeros((-(-high.height // scale), -(-high.width // scale), len(high.mode)), np.float32)
    _add_reduced(values, high, scale, list(range(len(high.mode))))
    values *= 256
    high.im = Image.new(high.mode, (1, 1)).im  # frees the pixels; `close` would close the stream too
    low: Any = read_header(stream, name)
    raw = _raw_mode(low.tile[0].args)
    swapped = "RGBA" if raw == _GREY_AND_ALPHA else raw[:-1] + _REVERSED[raw[-1]]
    low.tile = [
        part._replace(args=swapped if isinstance(part.args, str) else (swapped, *part.args[1:])) for part in low.tile
    ]
    low.load()
    _add_reduced(values, low, scale, [1, 1, 1, 3] if raw == _GREY_AND_ALPHA else list(range(len(low.mode))))
    del low
    return from_array(np.rint(values, out=values).astype(np.uint16), name)


def _raw_mode(arguments: Any) -> str:
    return str(arguments if isinstance(arguments, str) else arguments[0])


def _add_reduced(values: Floats, image: Image.Image, scale: int, channels: list[int]) -> None:
    for left, top, tile in tiles(image, scale):
        means = np.dstack([np.asarray(tile.getchannel(each).convert("F").reduce(scale)) for each in channels])
        values[top : top + means.shape[0], left : left + means.shape[1]] += means
