"""Read photos in any usual format, upright and in bounded memory."""

from mien.images.formats import IMAGE_SUFFIXES, UNREADABLE_SUFFIXES, VIDEO_SUFFIXES
from mien.images.loading import BlankImageError, decoding_bytes, load_colour, load_image
from mien.images.photo import MAX_PIXELS, MAX_SIDE, Photo, reduction
from mien.images.sources import Encoded, Source, name_of, open_binary, read_if_open

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "MAX_SIDE",
    "UNREADABLE_SUFFIXES",
    "VIDEO_SUFFIXES",
    "BlankImageError",
    "Encoded",
    "Photo",
    "Source",
    "decoding_bytes",
    "load_colour",
    "load_image",
    "name_of",
    "open_binary",
    "read_if_open",
    "reduction",
]
