"""The threads that run the model, and the bounded queues in front of them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException

Output = TypeVar("Output")


class Lane:
    """Threads with a queue of their own, so that work in other lanes never holds them up."""

    def __init__(self, threads: int, max_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "mien")
        self._threads, self._max_waiting, self._admitted = threads, max_waiting, 0

    def waiting(self) -> int:
        return max(self._admitted - self._threads, 0)

    def running(self) -> int:
        return min(self._admitted, self._threads)

    async def run(self, work: Callable[[], Output]) -> Output:
        """Do `work` in turn, or refuse at once if the queue is full. Call it from the event loop."""
        if self._admitted >= self._threads + self._max_waiting:
            raise HTTPException(503, "the service is busy; try again shortly")
        self._admitted += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            self._admitted -= 1
