"""The threads that run the model, and the bounded queue in front of them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException

from mien._internal.parallel import cores

Output = TypeVar("Output")


class Workers:
    def __init__(self, jobs: int | None, max_waiting: int) -> None:
        self._threads = ThreadPoolExecutor(cores(jobs), "mien")
        self._places = cores(jobs) + max_waiting

    async def run(self, work: Callable[[], Output]) -> Output:
        """Do `work` in turn, or refuse at once if the queue is full. Call it from the event loop."""
        if not self._places:
            raise HTTPException(503, "the service is busy; try again shortly")
        self._places -= 1
        try:
            return await asyncio.wrap_future(self._threads.submit(work))
        finally:
            self._places += 1
