"""The one way in which hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

from mien._internal.sources import imports_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fast-math but the promise of no NaN or infinity: sums may be reordered, so they vectorise.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}

_CACHED = "compiling for this machine; this takes a few seconds, and later runs skip it"
_UNCACHED = "compiling, as on every run, because no cache folder is writable; set NUMBA_CACHE_DIR to one"


class _Announcer(event.Listener):  # type: ignore[misc]
    """Logs once why the first call is slow. Numba sends no event for a kernel that it finds in its cache."""

    def __init__(self) -> None:
        self.messages: dict[object, str] = {}
        self.told = False

    def on_start(self, started: Any) -> None:
        if not self.told and (message := self.messages.get(started.data["dispatcher"])):
            self.told = True
            logging.getLogger("mien").info(message)

    def on_end(self, ended: Any) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba watches only the file that defines a kernel. This also watches all that the file imports from mien."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._imports = imports_digest(function.__code__.co_filename)

    def _index_key(self, signature: object, codegen: object) -> tuple[object, ...]:
        return *super()._index_key(signature, codegen), self._imports


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    The cache is in NUMBA_CACHE_DIR, else beside the source, else in the user's cache folder: the first that is
    writable. A kernel may use the kernels and constants of other modules: it is compiled again when they change.
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    try:
        compiled._cache = _Cache(function)  # what `enable_caching` does, with Numba's own class
        _announcer.messages[compiled] = _CACHED
    except RuntimeError:  # a shared temporary folder would not do: the cache is code that gets run
        _announcer.messages[compiled] = _UNCACHED
    return cast(Function, compiled)
