"""Limit the failed checks of each name, so that a stranger can't try photos until one passes."""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from starlette.exceptions import HTTPException

from mien.names import name_key


class Attempts:
    """At most `limit` failures for one name in any `window` of seconds. A limit of 0 turns it off."""

    def __init__(self, limit: int, window: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._limit, self._window, self._clock = limit, window, clock
        self._failures: OrderedDict[str, list[float]] = OrderedDict()  # the name that failed last comes last
        self._lock = threading.Lock()

    def admit(self, name: str, *, failed: bool = False) -> None:
        """Refuse if the name has no attempt left, and otherwise count the failure, if it is one.

        Call it before a check, and again with the outcome, so that checks sent at the same time gain nothing.
        """
        key = name_key(name)
        with self._lock:
            now = self._clock()
            while self._failures and next(iter(self._failures.values()))[-1] <= now - self._window:
                self._failures.popitem(last=False)
            recent = [moment for moment in self._failures.get(key, ()) if moment > now - self._window]
            if 0 < self._limit <= len(recent):
                wait = math.ceil(recent[0] + self._window - now)
                detail = f"too many checks of this name have failed; try again in {math.ceil(wait / 60)} min"
                raise HTTPException(429, detail, {"Retry-After": str(wait)})
            if failed and self._limit:
                self._failures[key] = [*recent, now]
                self._failures.move_to_end(key)

    def forget(self, name: str) -> None:
        with self._lock:
            self._failures.pop(name_key(name), None)
