"""One budget for the memory that all requests hold: their uploads, and the pixels decoded from them."""

import ctypes
import platform
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGE_BLOCK = 6 * 2**20  # above a grey photo, and below the blocks in which Pillow holds large images


def return_large_blocks() -> None:
    """Otherwise glibc keeps freed blocks of up to 32 MB for each thread, which no budget would count."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 4 * _LARGE_BLOCK)


def return_free_memory() -> None:
    """Such as the holes that smaller uploads and photos have left."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


class Memory:
    """A count of bytes, shared between threads. Bytes are taken from it before they are allocated."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.used = capacity, 0
        self._changed = threading.Condition()

    def take(self, size: int, seconds: float = 0) -> bool:
        """Whether there was room, or room came within `seconds`."""
        with self._changed:
            if room := self._changed.wait_for(lambda: self.used + size <= self.capacity, seconds):
                self.used += size
            return room

    def give(self, size: int) -> None:
        with self._changed:
            self.used -= size
            self._changed.notify_all()

    @contextmanager
    def reserved(self, size: int, seconds: float = 0) -> Iterator[Callable[[int], None]]:
        """Hold `size` bytes for the block, or refuse the request. Yields a function that lowers the amount."""

        def lower(to: int) -> None:
            nonlocal size
            self.give(max(size - to, 0))
            size = min(size, to)

        if size > self.capacity:
            raise HTTPException(413, "the request would take more memory than the service may use")
        if not self.take(size, seconds):
            raise HTTPException(503, "the service's memory is in use; try again shortly")
        try:
            yield lower
        finally:
            lower(0)
