"""TIFF: Pillow reads the common layouts, tifffile those that Pillow lacks or misreads, and the rest are refused."""

import logging
import math
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from mien.errors import ImageError
from mien.images.pixels import from_array

for _library in ("tifffile", "PIL.TiffImagePlugin"):  # a damaged file gets one line on stderr, from mien
    logging.getLogger(_library).addHandler(logging.NullHandler())

_PAGES_SEARCHED = 4  # for one that is not a thumbnail
_GREY_OR_RGB = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}  # and their channels
# What tifffile unpacks with no other package, and the most by which each can expand.
_EXPANSION = {COMPRESSION.NONE: 1, COMPRESSION.PACKBITS: 64, COMPRESSION.DEFLATE: 1032, COMPRESSION.ADOBE_DEFLATE: 1032}


def read_tiff(stream: IO[bytes], name: str) -> Image.Image | None:
    """The first full-size page, not yet decoded, with its `decoder_bytes` in `info`. None for a camera's RAW file."""
    file = tifffile.TiffFile(stream, name="image", offset=0, is_ome=False, is_lsm=False, is_ndpi=False)
    first = file.pages.first
    mosaic = first.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
    if first.is_dng or mosaic or (first.is_reduced and first.subifds):
        return None
    page: Any = next((each for each in islice(file.pages, _PAGES_SEARCHED) if not each.aspage().is_reduced), first)
    if not (file.is_bigtiff and file.byteorder == ">") and not _pillow_misreads(page):
        with suppress(SyntaxError):  # Pillow has no mode for it
            stream.seek(0)
            image = TiffImageFile(stream)
            image.seek(page.index)
            copies = 2 if page.tags.valueof("Orientation", 1) != 1 else 1
            pixel = 4 if page.samplesperpixel > 1 else -(-page.bitspersample // 8)
            frame = copies * (pixel * image.width * image.height + 8 * max(image.size))
            # libtiff holds the file and one strip or tile, which it may first unpack to four bytes a pixel.
            packed = file.filehandle.size + math.prod(page.chunks) * max(-(-page.bitspersample // 8), 2)
            image.info["decoder_bytes"] = frame + packed * (page.compression != COMPRESSION.NONE)
            return image
    return _ArrayTiff(page, name)


def _pillow_misreads(page: Any) -> bool:
    deep, planar = page.bitspersample > 8, page.planarconfig == PLANARCONFIG.SEPARATE
    inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    return bool((deep and inverted) or (planar and page.compression in _EXPANSION and (deep or inverted)))


class _ArrayTiff(Image.Image):
    """A page that tifffile decodes when it is loaded."""

    def __init__(self, page: Any, name: str) -> None:
        super().__init__()
        plain = page.bitspersample in (8, 16, 32, 64) and page.predictor in (1, 2) and page.imagedepth == 1
        if not (plain and page.photometric in _GREY_OR_RGB and page.compression in _EXPANSION):
            colours, packing = (getattr(tag, "name", tag) for tag in (page.photometric, page.compression))
            layout = f"{page.bitspersample}-bit {colours}, compression {packing}"
            raise ImageError(f"{name}: can't read this kind of TIFF ({layout}); save it as PNG")
        self._page, self._name = page, name
        self._size = page.imagewidth, page.imagelength
        self.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
        unpacked = _EXPANSION[page.compression] * max(page.databytecounts)
        self.info["decoder_bytes"] = 2 * page.nbytes + unpacked + 12 * self.width * self.height

    def load(self) -> Any:
        if self._im is None:
            page = self._page
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # separate samples, rows, columns, joined samples
            pixels = np.moveaxis(planes[..., 0], 0, -1) if len(planes) > 1 else planes[0]
            inverted = page.photometric == PHOTOMETRIC.MINISWHITE
            alpha = not inverted and any(sample != EXTRASAMPLE.UNSPECIFIED for sample in page.extrasamples[:1])
            image = from_array(pixels[..., : _GREY_OR_RGB[page.photometric] + alpha], self._name)
            image = ImageOps.invert(image) if inverted else image
            self.im, self._mode = image.im, image.mode
        return super().load()
