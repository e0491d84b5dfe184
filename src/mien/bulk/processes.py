"""Map a function over tasks on this machine's cores: on threads at first, and in processes once those are ready.

Much of embedding holds the GIL, which limits threads, while a process takes a second to start. Unlike
`multiprocessing`, these processes don't run the caller's script again, and they end when their parent is killed.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar, cast

from mien._internal.parallel import cores, single_threaded, threaded
from mien.errors import MienError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Output = TypeVar("Output")

TASKS_BEFORE_PROCESSES = 100
_GONE = EOFError, OSError, pickle.UnpicklingError


def local_map(
    jobs: int | None, function: Callable[[Shared, Task], Output], shared: Shared, tasks: Iterable[Task]
) -> Iterator[Output]:
    """`function(shared, task)` for each task, in order. This process is one of the `jobs`."""
    idle: SimpleQueue[_Process] = SimpleQueue()

    def call(task: Task) -> Output:
        try:
            process = idle.get_nowait()
        except Empty:
            return function(shared, task)
        try:
            failed, output = process.ask(pickle.dumps(task))
        except _GONE as error:
            raise MienError("a worker process died; if memory is short, use fewer jobs") from error
        idle.put(process)
        if failed:
            raise output
        return cast(Output, output)

    with ExitStack() as stack:
        for done, output in enumerate(threaded(call, tasks, jobs), 1):
            if done == TASKS_BEFORE_PROCESSES and cores(jobs) > 1:
                work = pickle.dumps((function, shared))
                for _ in range(cores(jobs) - 1):
                    stack.callback(_Process(work, idle).stop)
            yield output


class _Process:
    """Joins `idle` once it has loaded its `work`."""

    def __init__(self, work: bytes, idle: "SimpleQueue[_Process]") -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            # Ctrl-C is the parent's to handle. POSIX heeds the first of these, and Windows the second.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

        def prepare() -> None:
            with suppress(*_GONE):
                self.ask(work)
                idle.put(self)

        self._preparing = threading.Thread(target=prepare, daemon=True)
        self._preparing.start()

    def ask(self, request: bytes) -> Any:
        _send(cast(IO[bytes], self._child.stdin), request)
        return pickle.load(cast(IO[bytes], self._child.stdout))

    def stop(self) -> None:
        with suppress(OSError), self._child:
            self._child.kill()
            self._preparing.join()


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints passes for a reply
    with suppress(*_GONE), replies:
        function, shared = pickle.load(sys.stdin.buffer)
        reply: object = None
        with single_threaded():
            while True:
                _send(replies, pickle.dumps(reply))
                task = pickle.load(sys.stdin.buffer)
                try:
                    reply = False, function(shared, task)
                except Exception as error:
                    reply = True, error


if __name__ == "__main__":
    _serve()
