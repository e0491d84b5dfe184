"""A progress bar on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mien.cli.output import note, plain

_LOG_SECONDS = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a `mien._internal.parallel.Progress`. A total of 0 means that it is not known.

    Where stderr is not a terminal, long work writes a line now and then instead.
    """
    if not (sys.stderr and sys.stderr.isatty()):
        yield _logger()
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        tasks = {"": bar.add_task("", visible=False)}

        def report(step: str, done: int, total: int) -> None:
            if step not in tasks:
                bar.remove_task(tasks.popitem()[1])
                tasks[step] = bar.add_task(plain(step), total=total or None)
            bar.update(tasks[step], completed=done, total=total or None)

        yield report


def _logger() -> Callable[[str, int, int], None]:
    last = time.monotonic()

    def report(step: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            note(f"{step}: {done} of {total}" if total else f"{step}: {done}")

    return report
