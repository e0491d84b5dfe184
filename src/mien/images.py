"""Turn a file, its bytes, a PIL image or an array into an upright 8-bit grey photo of bounded size."""

import importlib
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageFile

from mien._internal.arrays import Array, Bytes, Doubles
from mien.errors import ImageError, MienError

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview
Source = Encoded | Image.Image | Array

MAX_PIXELS = 200_000_000
MAX_SIDE = 2400  # photos are halved until they fit; 12- and 50-megapixel cameras land near 2,000

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif", ".hif", ".avif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".mpg", ".mpeg"}
    | {".ts", ".mts", ".m2ts"}
)

# How each format starts, and the class that reads it. `Image.open` would also offer formats that run
# other programs (EPS), needs HEIF registered for the whole process, and has a lower size limit that
# can only be changed for the whole process.
_READERS = [
    (re.compile(start, re.DOTALL), module, reader)
    for start, module, reader in [
        (rb"\xff\xd8\xff", "PIL.JpegImagePlugin", "JpegImageFile"),
        (rb"\x89PNG", "PIL.PngImagePlugin", "PngImageFile"),
        (rb"P[1-6]\s", "PIL.PpmImagePlugin", "PpmImageFile"),
        (rb"GIF8", "PIL.GifImagePlugin", "GifImageFile"),
        (rb"BM", "PIL.BmpImagePlugin", "BmpImageFile"),
        (rb"II[*+]\0|MM\0[*+]", "PIL.TiffImagePlugin", "TiffImageFile"),
        (rb"RIFF....WEBP", "PIL.WebPImagePlugin", "WebPImageFile"),
        (rb"\0\0\0\x0cjP  ", "PIL.Jpeg2KImagePlugin", "Jpeg2KImageFile"),
        (rb"....ftyp(....)*?avi[fs]", "PIL.AvifImagePlugin", "AvifImageFile"),
        (rb"....ftyp(he[iv][cxms]|m[is]f1)", "pillow_heif", "HeifImageFile"),
    ]
]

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


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright grey image, and how its pixels lie in the upright original.

    Points are (x, y) with whole numbers at pixel centres. Boxes are (x, y, width, height), measured
    from the image's top left corner.
    """

    grey: Bytes  # C-contiguous and writable
    scale: float = 1.0  # original pixels per grey pixel
    name: str = "image"  # for messages
    origin: tuple[float, float] = (0.0, 0.0)  # grey's corner in the original; under one grey pixel from 0

    @property
    def _corner(self) -> Doubles:
        return np.array([*self.origin, 0.0, 0.0])

    def to_original(self, points: ArrayLike) -> Doubles:
        return (np.asarray(points, np.float64) + 0.5) * self.scale - 0.5 + self._corner[:2]

    def from_original(self, points: ArrayLike) -> Doubles:
        return (np.asarray(points, np.float64) - self._corner[:2] + 0.5) / self.scale - 0.5

    def box_to_original(self, box: ArrayLike) -> Doubles:
        return np.asarray(box, np.float64) * self.scale + self._corner

    def box_from_original(self, box: ArrayLike) -> Doubles:
        return (np.asarray(box, np.float64) - self._corner) / self.scale


def load_image(source: Source, name: str | None = None) -> Photo:
    """Read `source`, or raise ImageError. Arrays are grey, RGB or RGBA, with channels last."""
    name = name or name_of(source)
    with _opened(source, name) as image:
        width, height = image.size
        drafted = 1
        if image is not source and image.format == "JPEG":
            # JPEG can skip the colour planes, and shrink by up to 8 while it decodes.
            drafted = min(reduction(width, height), 8, 1 << (min(width, height).bit_length() - 1))
            image.draft("L", (width // drafted, height // drafted))
        grey = _decode(image, "L", name)
        if drafted == 1:
            width, height = grey.size  # TIFF turns itself upright while it loads
        scale = reduction(width, height)
        if scale > drafted:
            grey = grey.reduce(scale // drafted)
        origin = (0, 0)
        if orientation := _orientation(image):
            turn, reverse_x, reverse_y = _TURNS[orientation]
            grey = grey.transpose(turn)
            if orientation > 4:
                width, height = height, width
            # Reducing leaves a part-filled last row and column, which a turn can bring to the front.
            origin = (reverse_x * (width - grey.width * scale), reverse_y * (height - grey.height * scale))
        pixels = np.array(grey)
    if pixels.min() == pixels.max():
        raise ImageError(f"{name}: the image is blank (one flat shade)")
    return Photo(pixels, float(scale), name, origin)


def load_colour(source: Source, name: str | None = None) -> Image.Image:
    """A full-size upright RGB copy of `source` to draw on, without its metadata."""
    name = name or name_of(source)
    with _opened(source, name) as image:
        colour = _decode(image, "RGB", name)
        orientation = _orientation(image)
        colour = colour.transpose(_TURNS[orientation][0]) if orientation else colour.copy()
    colour.info = {}
    return colour


def name_of(source: object) -> str:
    """What messages call `source`."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, np.ndarray):
        return "image array"
    return os.fsdecode(getattr(source, "filename", "")) or "image"


def reduction(width: int, height: int) -> int:
    """The smallest power of two that brings the long side within MAX_SIDE."""
    return 1 << ((max(width, height) - 1) // MAX_SIDE).bit_length()


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{name}: {width} x {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if width * height == 0:
        raise ImageError(f"{name}: the image has no pixels")


def open_binary(source: Encoded, name: str) -> BinaryIO:
    """A file or its bytes as a stream. Refuses pipes and devices, which could block for ever."""
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    try:
        path = Path(source)
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            return path.open("rb")
    except (OSError, ValueError) as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
        raise ImageError(f"{name}: {cause}") from error
    raise ImageError(f"{name}: is {'a folder, not a file' if stat.S_ISDIR(mode) else 'not a regular file'}")


@contextmanager
def _opened(source: Source, name: str) -> Iterator[Image.Image]:
    """Yield the image with its size checked. A decoder's failure in the block becomes an ImageError."""
    try:
        if isinstance(source, np.ndarray):
            yield _from_array(source, name)
        elif isinstance(source, Image.Image):
            check_size(*source.size, name)
            yield source
        elif isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
            with open_binary(source, name) as stream, _read_header(stream, name) as image:
                check_size(*image.size, name)
                try:
                    yield _with_low_bits(image, stream)
                finally:  # An error would keep AVIF's decoder alive, and a forked process would wait for its threads.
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


def _read_header(stream: BinaryIO, name: str) -> ImageFile.ImageFile:
    start = stream.read(40)
    stream.seek(0)
    for pattern, module, reader in _READERS:
        if pattern.match(start):
            image: ImageFile.ImageFile = getattr(importlib.import_module(module), reader)(stream)
            return image
    if not start:
        raise ImageError(f"{name}: the file is empty")
    raise ImageError(f"{name}: not an image (JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF, PNM or JPEG 2000)")


def _with_low_bits(image: ImageFile.ImageFile, stream: BinaryIO) -> Image.Image:
    """Pillow keeps the high byte of 16-bit colour, which is nearly black for 10- to 14-bit data."""
    if image.mode != "RGB" or not image.tile or ";16" not in str(image.tile[0][3]) or image.format == "BMP":
        return image
    if np.asarray(image).max() >= 64:
        return image
    import cv2

    stream.seek(0)
    deep = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    restored = _from_array(np.asarray(deep)[..., 2::-1], "image")
    restored.getexif()[ExifTags.Base.Orientation] = _orientation(image)
    return restored


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation still to be applied to a loaded image, or 0."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 0)
    except Exception:  # viewers show a photo with unreadable metadata as it is stored
        return 0
    return int(orientation) if orientation in _TURNS else 0


def _decode(image: Image.Image, mode: str, name: str) -> Image.Image:
    """The pixels in the 8-bit `mode`, with anything transparent laid on white."""
    image.load()
    if image.mode.startswith(("I", "F")):
        image = _from_array(np.asarray(image), name)
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        if image.mode not in ("RGBA", "LA"):
            image = image.convert("LA" if image.mode == "La" else "RGBA")
        alpha = image.getchannel("A")
        if alpha.getbbox():  # screen grabs leave the fourth channel at zero throughout
            canvas = Image.new(mode, image.size, "white")
            canvas.paste(image.convert(mode), mask=alpha)
            return canvas
    return image if image.mode == mode else image.convert(mode)


def _from_array(array: Array, name: str) -> Image.Image:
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
        return Image.fromarray(np.dstack([_to_bytes(array[..., :-1], name), _to_bytes(array[..., -1], name)]))
    return Image.fromarray(_to_bytes(array, name))


def _to_bytes(array: Array, name: str) -> Bytes:
    """Scale to 0-255 from the smallest usual range that holds the data, since files rarely state it."""
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        raise ImageError(f"{name}: the image holds NaN or infinite values")
    # Resampling makes floats overshoot their range a little.
    slack = 0.25 if array.dtype.kind == "f" else 0.0
    whites = [1] * (array.dtype.kind == "f") + [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    white = next((white for white in whites if high <= white * (1 + slack)), None)
    if white is None or low < -slack * white:
        raise ImageError(f"{name}: values run from {low:g} to {high:g}; use 0-1, 0-255 or 0-65535")
    result = np.empty(array.shape, np.uint8)
    for top in range(0, len(array), 256):  # in bands, so that no full-size float copy is made
        band = array[top : top + 256].astype(np.float32) * (255 / white)
        result[top : top + 256] = np.rint(band).clip(0, 255)
    return result
