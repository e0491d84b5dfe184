"""What a photo may be given as, what messages call it, and how its file is opened."""

import io
import os
import stat
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from mien._internal.arrays import Array
from mien.errors import BASE64, ImageError

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview
Source = Encoded | Image.Image | Array

MAX_OPEN_BYTES = 10**9


def name_of(source: object) -> str:
    """What messages call `source`."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, np.ndarray):
        return "image array"
    return os.fsdecode(getattr(source, "filename", "")) or "image"


def read_if_open(source: Any, name: str | None = None) -> tuple[Any, str | None]:
    """All the bytes of an open file, and its name unless `name` is given. Any other source is returned as it is."""
    if not hasattr(source, "read"):
        return source, name
    own = getattr(source, "name", None)
    name = name or (own if isinstance(own, str) else "open file")
    if isinstance(source, io.TextIOBase):
        raise ImageError(f"{name}: the file is open as text; open it with mode 'rb'")
    content = bytearray()
    try:
        if hasattr(source, "seekable") and source.seekable():
            source.seek(0)
        while len(content) <= MAX_OPEN_BYTES and (block := source.read(2**20)):
            content += block
    except (OSError, ValueError) as error:
        raise ImageError(f"{name}: can't be read ({error})") from error
    if len(content) > MAX_OPEN_BYTES:
        raise ImageError(f"{name}: an open file may hold at most {MAX_OPEN_BYTES // 10**6} MB; give its path")
    return content, name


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
