"""Run a function over many items on all cores, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from mien.errors import MienError

Item = TypeVar("Item")
Output = TypeVar("Output")

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, the units done and the units in all."""


def silent(step: str, done: int, total: int) -> None:
    """The default `Progress`."""


def cores(jobs: int | None = None) -> int:
    """`jobs` if given, else the number of cores that this process may use."""
    if jobs is None:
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


def threaded(function: Callable[[Item], Output], items: Iterable[Item], jobs: int | None = None) -> Iterator[Output]:
    """Map over `items` on `jobs` threads, with BLAS held to one thread so that they don't compete."""
    workers = cores(jobs)
    with threadpool_limits(1, "blas"):
        if workers == 1:
            yield from map(function, items)
        else:
            with ThreadPoolExecutor(workers) as executor:
                yield from ordered(executor, function, items, 4 * workers)


def batches(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(count)`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
