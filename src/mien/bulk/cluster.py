"""Map a function over tasks on a Dask cluster."""

import logging
import operator
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

from mien.errors import MienError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Output = TypeVar("Output")

CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 3


def distributed_map(
    address: str, function: Callable[[Shared, Task], Output], shared: Shared, tasks: Iterable[Task]
) -> Iterator[Output]:
    """`function(shared, task)` for each task, in order. `shared` travels once to each worker."""
    try:
        import dask
        import distributed
    except ImportError as error:
        raise MienError("a scheduler needs `pip install 'mien[cluster]'`") from error
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MienError(f"{address}: can't reach a Dask scheduler there ({error})") from error
    with client:
        if not client.nthreads():
            logging.getLogger("mien").info("%s has no workers yet; waiting for one", address)
        # As a task's result it can be made again when workers die. Scattered data would be lost with them.
        # The scheduler unpickles each task, so tasks name only the standard library, and it needs no mien.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
            remote = client.submit(pickle.loads, pickle.dumps(partial(function, shared)), pure=False)
        pending: deque[Any] = deque()
        try:
            for task in tasks:
                pending.append(client.submit(operator.call, remote, task, pure=False))
                while len(pending) > _TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except ImportError as error:
            raise MienError(f"{address}: a worker lacks this version of mien or its libraries ({error})") from error
        except (CancelledError, OSError, RuntimeError, distributed.KilledWorker) as error:
            raise MienError(f"{address}: the cluster failed ({str(error).partition(chr(10))[0][:200]})") from error
