"""Run a function over many items on all cores, in order and in flat memory."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from mien.errors import MienError

Item = TypeVar("Item")
Output = TypeVar("Output")

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, the units done and the units in all."""


def silent(step: str, done: int, total: int) -> None:
    """The default `Progress`."""


_allowed: ContextVar[int | None] = ContextVar("jobs", default=None)


def cores(jobs: int | None = None) -> int:
    """`jobs` if given, else the number of cores that this work may use."""
    if (jobs := _allowed.get() if jobs is None else jobs) is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs < 1:
        raise MienError(f"jobs must be at least 1, not {jobs}")
    return jobs


def ordered(
    executor: Executor, function: Callable[[Item], Output], items: Iterable[Item], ahead: int
) -> Iterator[Output]:
    """Like `executor.map`, but with at most `ahead` items in flight."""
    pending: deque[Future[Output]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _one_opencv_thread(restore: ExitStack) -> None:
    import cv2

    if cv2.getNumThreads() > 1:
        restore.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)


class _Limits:
    """Thread counts belong to the whole process, so the first holder sets them and the last restores them."""

    def __init__(self) -> None:
        self._holders = 0
        self._restore = ExitStack()
        self._lock = threading.RLock()
        self._before_fork = ExitStack()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._fork, after_in_parent=self._forked, after_in_child=self._renew_lock)

    def _fork(self) -> None:
        """OpenCV would hang in the child, waking workers that it no longer has. So the child gets one thread."""
        self._lock.acquire()
        if "cv2" in sys.modules:
            _one_opencv_thread(self._before_fork)

    def _forked(self) -> None:
        self._before_fork.close()
        self._lock.release()

    def _renew_lock(self) -> None:
        self._lock, self._before_fork = threading.RLock(), ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep OpenCV and BLAS to one thread. Blocks may nest, or overlap in any order."""
        blas = ThreadpoolController().select(user_api="blas")
        with self._lock:
            # Each holder looks, because SciPy's BLAS may have been loaded since the first did.
            if any(library["num_threads"] > 1 for library in blas.info()):
                self._restore.enter_context(blas.limit(limits=1))
            _one_opencv_thread(self._restore)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


single_threaded = _Limits().held


@contextmanager
def limited(jobs: int | None) -> Iterator[None]:
    """Keep all work in the block to `jobs` threads. BLAS gets one, so results don't depend on their number."""
    token = _allowed.set(cores(jobs))
    try:
        with single_threaded():
            yield
    finally:
        _allowed.reset(token)


def threaded(function: Callable[[Item], Output], items: Iterable[Item], jobs: int | None = None) -> Iterator[Output]:
    """Map over `items` on `jobs` threads, with OpenCV's and BLAS's own threads kept from competing."""
    workers = cores(jobs)
    with single_threaded():
        if workers == 1:
            yield from map(function, items)
        else:
            with ThreadPoolExecutor(workers, initializer=_allowed.set, initargs=(1,)) as executor:
                yield from ordered(executor, function, items, 4 * workers)


def batches(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(count)`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
