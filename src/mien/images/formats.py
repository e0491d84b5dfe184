"""The file formats: how each is told, which class reads it, and how much memory that takes."""

import importlib
import os
import re
from typing import IO, Any

from PIL import Image, PngImagePlugin

from mien.errors import ImageError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif", ".hif", ".avif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".mpg", ".mpeg"}
    | {".ts", ".mts", ".m2ts"}
)
UNREADABLE_SUFFIXES = frozenset(
    {".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".raf", ".orf", ".rw2", ".rwl", ".pef"}
    | {".srw", ".x3f", ".3fr", ".iiq", ".mrw", ".erf", ".kdc", ".dcr"}
    | {".jxl", ".jxr", ".wdp", ".j2k", ".psd", ".xcf", ".tga", ".pcx", ".qoi", ".exr", ".dcm"}
)
"""Photos in formats that mien does not read. Folders list them, so that each is reported rather than passed over."""

SIGNATURE_BYTES = 40

# How each format starts, and the class that reads it. `Image.open` would also offer formats that run
# other programs (EPS), needs HEIF registered for the whole process, and has a lower size limit that
# can only be changed for the whole process.
_READERS = [
    (re.compile(start, re.DOTALL), module, reader)
    for start, module, reader in [
        (rb"\xff\xd8\xff", "PIL.JpegImagePlugin", "JpegImageFile"),
        (rb"\x89PNG", "mien.images.formats", "_PngFirstFrame"),
        (rb"P[1-6]\s", "PIL.PpmImagePlugin", "PpmImageFile"),
        (rb"GIF8", "PIL.GifImagePlugin", "GifImageFile"),
        (rb"BM", "PIL.BmpImagePlugin", "BmpImageFile"),
        (rb"RIFF....WEBP", "PIL.WebPImagePlugin", "WebPImageFile"),
        (rb"\0\0\0\x0cjP  ", "PIL.Jpeg2KImagePlugin", "Jpeg2KImageFile"),
        (rb"....ftyp(....)*?avi[fs]", "PIL.AvifImagePlugin", "AvifImageFile"),
        (rb"....ftyp(he[iv][cxms]|m[is]f1)", "pillow_heif", "HeifImageFile"),
    ]
]
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_RAW = "a camera's RAW file"
_REFUSED = {
    _RAW: re.compile(rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|II....HEAPCCDR|FUJIFILM|FOVb|\0MRM|....ftypcrx ", re.DOTALL),
    "JPEG XL": re.compile(rb"\xff\x0a|\0\0\0\x0cJXL "),
    "a Photoshop file": re.compile(rb"8BPS"),
    "PDF": re.compile(rb"%PDF"),
}
# Bytes for each pixel that a decoder holds beside Pillow's own image, at the format's greatest depth.
# `benchmarks/decoding.py` compares the resulting bounds with measured peaks.
_DECODER_BYTES = {"PNG": 0, "BMP": 2, "GIF": 2, "PPM": 8, "WEBP": 16, "AVIF": 16, "JPEG2000": 28}
_JPEG_LOOKAHEAD = 8  # bytes that libjpeg reads past the last pixel, unless it meets the end marker


class _PngFirstFrame(PngImagePlugin.PngImageFile):
    """Pillow would prepare two full-size images for an animation's second frame as soon as it read the header."""

    def _seek(self, frame: int, rewind: bool = False) -> None:
        self.info.pop("disposal", None)
        super()._seek(frame, rewind)


def is_photo(start: bytes) -> bool:
    """Whether a file that starts so is a still image, readable or not."""
    patterns = (*(pattern for pattern, _, _ in _READERS), _TIFF, *_REFUSED.values())
    return any(pattern.match(start[:SIGNATURE_BYTES]) for pattern in patterns)


def read_header(stream: IO[bytes], name: str) -> Image.Image:
    """The image in `stream`, not yet decoded."""
    stream.seek(0)
    start = stream.read(SIGNATURE_BYTES)
    stream.seek(0)
    for pattern, module, reader in _READERS:
        if pattern.match(start):
            image: Image.Image = getattr(importlib.import_module(module), reader)(stream)
            if image.format == "JPEG":
                _do_without_end_marker(image, stream)
            return image
    refused = next((kind for kind, pattern in _REFUSED.items() if pattern.match(start)), None)
    if not refused and _TIFF.match(start):
        from mien.images.tiff import read_tiff

        if page := read_tiff(stream, name):
            return page
        refused = _RAW
    if refused:
        raise ImageError(f"{name}: is {refused}, which mien can't read; export it as JPEG")
    if not start:
        raise ImageError(f"{name}: the file is empty")
    raise ImageError(f"{name}: not an image in JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF, PNM or JPEG 2000 format")


def decoder_bytes(image: Any, stream: IO[bytes], stored: tuple[int, int]) -> int:
    """The most memory that loading a freshly opened `image` takes. `stored` is its size before any `draft`."""
    if "decoder_bytes" in image.info and image.format in ("TIFF", None):
        return int(image.info["decoder_bytes"])
    pixel = 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4
    # Pillow keeps a pointer for each row, and decoders keep a few rows.
    frame = (pixel * image.width + 8) * image.height + 32 * stored[0]
    if image.format == "JPEG":
        held = _jpeg_coefficient_bytes(image, stream, stored)
    elif image.format == "HEIF":  # the planes as they were coded, and again as RGB
        held = 2 * len(image.getbands()) * -(-image.info["bit_depth"] // 8) * stored[0] * stored[1]
    else:
        held = _DECODER_BYTES[image.format] * stored[0] * stored[1]
    return int(frame + held + 2 * stream.seek(0, os.SEEK_END))  # metadata, or the whole file, may be read and copied


def _jpeg_coefficient_bytes(image: Any, stream: IO[bytes], stored: tuple[int, int]) -> int:
    """A JPEG in several scans is held whole, at two bytes a sample, however small it is decoded."""
    stream.seek(-(8 + 2 * image.layers), os.SEEK_CUR)  # Pillow has just read the header of the first scan
    has_every_component = stream.read(2) == b"\xff\xda"
    if has_every_component and not image.info.get("progressive"):
        return 0
    samples = [across * down for _, across, down, _ in image.layer]
    return int(2 * (stored[0] + 32) * (stored[1] + 32) * sum(samples) // max(samples))


def _do_without_end_marker(image: Any, stream: IO[bytes]) -> None:
    """Pad the data just enough for the last pixel to decode. A file that lacks pixels still runs out."""
    padding = iter([bytes(_JPEG_LOOKAHEAD)])
    image.load_read = lambda size: stream.read(size) or next(padding, b"")
