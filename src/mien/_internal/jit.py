"""How hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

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

    def load_overload(self, signature: object, target_context: object) -> Any:
        """As Numba's, but without importing all that it needs only to compile, which includes SciPy's algebra."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def _index_key(self, signature: object, codegen: object) -> tuple[object, ...]:
        return *super()._index_key(signature, codegen), self._imports


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    The cache is in NUMBA_CACHE_DIR, else beside the source, else in the user's cache folder: the first that is
    writable. A kernel may use the kernels and constants of other modules: it is compiled again when they change.
    """
    return _cached(function, _FAST_MATH)


def exact_kernel(function: Function) -> Function:
    """A `kernel` that rounds each operation as written, so that every processor gives the same bits.

    The detector and the landmarks need that. They sample pixels where their last estimate lay and round them to
    bytes, again and again, so a difference in the last bit grows to a fraction of a pixel, and moves the scores.
    """
    return _cached(function, False)


def inlined(function: Function) -> Function:
    """A part of kernels, which rounds as its caller does. It compiles faster than a kernel of its own."""
    return cast(Function, numba.njit(inline="always")(function))


def _cached(function: Function, fastmath: set[str] | bool) -> Function:
    compiled = numba.njit(nogil=True, fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        compiled._cache = _Cache(function)  # what `enable_caching` does, with Numba's own class
        _announcer.messages[compiled] = _CACHED
    except RuntimeError:  # a shared temporary folder would not do: the cache is code that gets run
        _announcer.messages[compiled] = _UNCACHED
    return cast(Function, compiled)
