"""What a photo may be given as, what messages call it, and how its file is opened."""

import io
import os
import stat
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from mien._internal.arrays import Array
from mien.errors import BASE64, ImageError

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview
Source = Encoded | Image.Image | Array


def name_of(source: object) -> str:
    """What messages call `source`."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, np.ndarray):
        return "image array"
    return os.fsdecode(getattr(source, "filename", "")) or "image"


def open_binary(source: Encoded, name: str) -> BinaryIO:
    """A file or its bytes as a stream. Refuses pipes and devices, which could block for ever."""
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    try:
        mode = os.stat(source).st_mode  # noqa: PTH116 (Path is slow to split a long base64 string)
        if stat.S_ISREG(mode):
            return Path(source).open("rb")
    except (OSError, ValueError) as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
        if BASE64.search(os.fsdecode(source)):
            cause = "is base64 text, not a file's name; pass the bytes that base64.b64decode gives"
        raise ImageError(f"{name}: {cause}") from None  # the OSError would repeat the text in a traceback
    raise ImageError(f"{name}: is {'a folder, not a file' if stat.S_ISDIR(mode) else 'not a regular file'}")
