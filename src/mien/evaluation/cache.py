"""Results kept between steps or runs, under a digest of everything they came from."""

import hashlib
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numba
import numpy as np
import PIL
import scipy
import sklearn

from mien._internal.arrays import Array
from mien._internal.files import Kind, PathLike, check_writable, starts_with, writing
from mien._internal.sources import package_digest
from mien.errors import MienError

Entry = Mapping[str, Array]

_ENTRY = Kind("an entry of the cache", starts_with(b"PK"))


class Cache:
    """In memory, or in `folder` if one is named. It then holds aligned faces, which are personal data."""

    def __init__(self, folder: PathLike | None = None) -> None:
        self._memory: dict[str, Entry] = {}
        self._folder = None if folder is None else Path(folder)
        if self._folder:
            if self._folder.is_file():
                raise MienError(f"{folder}: is a file; the cache needs a folder")
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            check_writable(self._folder / "entry.npz")

    def get(self, key: str, compute: Callable[[], Entry]) -> Entry:
        """The entry under `key`. One that is missing or damaged is computed and kept."""
        if key in self._memory:
            return self._memory[key]
        if self._folder:
            with (
                suppress(OSError, ValueError, EOFError, zipfile.BadZipFile),
                (self._folder / f"{key}.npz").open("rb") as stream,
            ):
                return dict(np.load(stream))
        return self.put(key, compute())

    def put(self, key: str, entry: Entry) -> Entry:
        if self._folder:
            with writing(self._folder / f"{key}.npz", _ENTRY, overwrite=True) as stream:
                np.savez(stream, **entry)  # type: ignore[arg-type]
        else:
            self._memory[key] = entry
        return entry


def key_of(kind: str, *parts: object) -> str:
    """A digest of `parts` and of the code. Arrays count by their content, and all else by its `repr`."""
    digest = hashlib.sha256(_code())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(part.ravel().view(np.uint8).data)
        else:
            digest.update(ascii(part).encode() + b"\0")
    return f"{kind}-{digest.hexdigest()[:32]}"


@cache
def _code() -> bytes:
    """All of mien and the libraries' versions. Recipes name their stages in strings, so imports would not tell."""
    return repr(
        [package_digest(), *(library.__version__ for library in (cv2, numba, np, PIL, scipy, sklearn))]
    ).encode()
