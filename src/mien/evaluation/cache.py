"""Results kept between steps or runs, under a digest of everything they came from."""

import hashlib
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import PIL
import scipy
import sklearn

from mien._internal.arrays import Array
from mien._internal.files import PathLike, check_writable, replacing
from mien.errors import MienError

Entry = Mapping[str, Array]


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
            with replacing(self._folder / f"{key}.npz") as temporary:
                temporary.chmod(0o600)
                np.savez(temporary, **entry)  # type: ignore[arg-type]
        else:
            self._memory[key] = entry
        return entry


def key_of(kind: str, *parts: object) -> str:
    """Arrays count by their content, and all else by its `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(part.ravel().view(np.uint8).data)
        else:
            digest.update(ascii(part).encode() + b"\0")
    return f"{kind}-{digest.hexdigest()[:32]}"


@cache
def code_of(*patterns: str) -> str:
    """A digest of these source files of mien and of the libraries' versions, so that no entry outlives its code."""
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in patterns for file in package.glob(pattern))
    versions = [library.__version__ for library in (cv2, np, PIL, scipy, sklearn)]
    return key_of("code", versions, *(file.read_bytes() for file in files))
