"""Turn a file, its bytes, a PIL image or an array into an upright 8-bit photo of bounded size."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from mien.errors import ImageError, MienError
from mien.images.depth import hides_low_bytes, with_low_bytes
from mien.images.formats import decoder_bytes, read_header
from mien.images.photo import MAX_SIDE, Photo, check_size, reduction
from mien.images.pixels import flattened, from_array
from mien.images.sources import Encoded, Source, name_of, open_binary

_WORKING_BYTES = 32 * 10**6  # for tiles, metadata and the decoders' tables

# EXIF orientation: the turn that undoes it, and whether that reverses the upright x and y axes.
_TURNS = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, True, False),
    3: (Image.Transpose.ROTATE_180, True, True),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, False, True),
    5: (Image.Transpose.TRANSPOSE, False, False),
    6: (Image.Transpose.ROTATE_270, True, False),
    7: (Image.Transpose.TRANSVERSE, True, True),
    8: (Image.Transpose.ROTATE_90, False, True),
}


class BlankImageError(ImageError):
    """An image is one flat shade, as an unlit frame is."""


def load_image(source: Source | Photo, name: str | None = None, *, max_side: int = MAX_SIDE) -> Photo:
    """Read `source` as grey, halved until it fits `max_side`, or raise ImageError.

    Arrays are grey, RGB or RGBA, with channels last. The smaller `max_side` is, the faster a JPEG decodes.
    A `Photo` has been read already, and passes through.
    """
    if isinstance(source, Photo):
        return source
    name = name or name_of(source)
    grey, scale, origin = _load(source, name, "L", max_side)
    pixels = np.array(grey)
    if pixels.min() == pixels.max():
        raise BlankImageError(f"{name}: the image is blank (one flat shade)")
    return Photo(pixels, float(scale), name, origin)


def load_colour(source: Source, name: str | None = None, *, max_side: int | None = None) -> Image.Image:
    """An upright RGB copy of `source` without its metadata: at full size, or halved until it fits `max_side`."""
    return load_scaled_colour(source, name, max_side=max_side)[0]


def load_scaled_colour(source: Source, name: str | None = None, *, max_side: int | None) -> tuple[Image.Image, int]:
    """As `load_colour`, with the factor by which it was reduced."""
    colour, scale, _ = _load(source, name or name_of(source), "RGB", max_side)
    colour.info = {}
    return colour, scale


def decoding_bytes(source: Encoded, name: str | None = None, *, colour: bool = False, max_side: int = MAX_SIDE) -> int:
    """An upper bound on the memory that `load_image`, or with `colour` `load_colour`, takes at its peak.

    It decodes no pixels, and raises the same ImageError as they do for a header that they would refuse.
    """
    name = name or name_of(source)
    with _opened(source, name) as (image, stream):
        assert stream is not None
        width, height = image.size
        scale = reduction(width, height, max_side)
        _draft(image, "RGB" if colour else "L", scale)
        # The result is copied as it is turned and handed over. Deep colour is first gathered as floats.
        per_pixel = 28 if hides_low_bytes(image) else 8 if colour else 4
        result = per_pixel * -(-width // scale) * -(-height // scale)
        return decoder_bytes(image, stream, (width, height)) + result + _WORKING_BYTES


def _load(source: Source, name: str, mode: str, max_side: int | None) -> tuple[Image.Image, int, tuple[int, int]]:
    """The upright image in `mode`, the factor by which it was reduced, and its corner in the upright original."""
    with _opened(source, name) as (image, stream):
        width, height = image.size
        scale = 1 if max_side is None else reduction(width, height, max_side)
        drafted = _draft(image, mode, scale) if stream else 1
        deep = hides_low_bytes(image)
        image.load()
        if drafted == 1:
            width, height = image.size  # TIFF turns itself upright while it loads
        orientation = _orientation(image)
        if deep and stream and (restored := with_low_bytes(image, stream, scale, name)):
            result = flattened(restored, mode, 1, name)
        else:
            result = flattened(image, mode, scale // drafted, name)
    if not orientation:
        return result, scale, (0, 0)
    turn, reverse_x, reverse_y = _TURNS[orientation]
    result = result.transpose(turn)
    if orientation > 4:
        width, height = height, width
    # Reducing leaves a part-filled last row and column, which a turn can bring to the front.
    return result, scale, (reverse_x * (width - result.width * scale), reverse_y * (height - result.height * scale))


def _draft(image: Image.Image, mode: str, scale: int) -> int:
    """JPEG can skip the colour planes, and shrink by up to 8 while it decodes. Returns the factor that it will."""
    if image.format != "JPEG":
        return 1
    drafted = min(scale, 8, 1 << (min(image.size).bit_length() - 1))
    image.draft(mode, (image.width // drafted, image.height // drafted))
    return drafted


@contextmanager
def _opened(source: Source, name: str) -> Iterator[tuple[Image.Image, IO[bytes] | None]]:
    """Yield the image with its size checked, and its file if it was opened here.

    A decoder's failure in the block becomes an ImageError.
    """
    try:
        if isinstance(source, np.ndarray):
            yield from_array(source, name), None
        elif isinstance(source, Image.Image) and not _unread_file(source):
            check_size(*source.size, name)
            yield source, None
        elif isinstance(source, Image.Image | str | os.PathLike | bytes | bytearray | memoryview):
            file = nullcontext(_unread_file(source)) if isinstance(source, Image.Image) else open_binary(source, name)
            with file as stream:
                assert stream is not None
                with read_header(stream, name) as image:
                    try:
                        check_size(*image.size, name)
                        yield image, stream
                    finally:  # An error would keep AVIF's decoder alive, and a fork would wait for its threads.
                        vars(image).pop("_decoder", None)
        else:
            raise ImageError(f"{name}: expected a path, bytes, PIL image or array, not {type(source).__name__}")
    except (MienError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name}: over the limit in megapixels for its format") from error
    except Exception as error:  # decoders raise nearly every built-in type on damaged data
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ImageError(f"{name}: the image is damaged or truncated ({cause})") from error


def _unread_file(image: Image.Image) -> IO[bytes] | None:
    """The file of a PNG or TIFF that the caller has opened but not loaded. Pillow alone would misread some of them."""
    unread = image.format in ("PNG", "TIFF") and getattr(image, "tile", None) and image.tell() == 0
    return getattr(image, "fp", None) if unread else None


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation still to be applied to a loaded image, or 0."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 0)
    except Exception:  # viewers show a photo with unreadable metadata as it is stored
        return 0
    return int(orientation) if orientation in _TURNS else 0
