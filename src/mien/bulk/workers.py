"""Turn a stream of files into a stream of templates or other results, in order and in flat memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, cores, silent, single_threaded
from mien.bulk.cluster import distributed_map
from mien.bulk.processes import TASKS_BEFORE_PROCESSES, local_map
from mien.errors import MienError, ModelError
from mien.faces.finder import check_choice
from mien.model.model import Model
from mien.model.template import Template

Item = TypeVar("Item")
Output = TypeVar("Output")
Task = tuple[Path, str]  # the caller's working folder, and a file's path as given
Work = Callable[[Path, str], Output]
"""Takes a file's full path, and what errors call it. It must pickle."""
Outcome = Template | str
"""A file's template, or the one line that says why it has none."""

_FILES_PER_TASK = 16  # handing a task to another process takes about a millisecond


def _ignore(message: str) -> None:
    """The default for `on_error`."""


@dataclass(frozen=True)
class Run:
    """Where a bulk job runs, and whom it tells.

    jobs: the number of cores to use; by default all. scheduler: the address of a Dask scheduler to use instead,
    whose workers see the files at the same paths. on_error: called with one line for each item that fails.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = silent
    on_error: Callable[[str], None] = _ignore

    def __post_init__(self) -> None:
        cores(self.jobs)


@dataclass(frozen=True)
class Summary:
    """How many items were done and how many failed."""

    done: int
    failed: int


LOCAL = Run()


def embed_each(
    model: Model, paths: Iterable[PathLike], run: Run = LOCAL, face: str | None = None, *, others: bool = False
) -> Iterator[Outcome]:
    """One outcome for each path. It reads only a little way ahead in `paths`. `others` is as for `Model.embed`."""
    return each_file(partial(_embed, model, check_choice(face or model.face), others), paths, run)


def each_file(work: Work[Output], paths: Iterable[PathLike], run: Run = LOCAL) -> Iterator[Output | str]:
    """For each path, what `work` makes of it, or the one line that says why it failed."""
    folder = Path.cwd()
    tasks = ((folder, os.fspath(path)) for path in paths)
    several = chunks(tasks, _FILES_PER_TASK)
    results: Iterator[list[Output | str]]
    if run.scheduler:
        results = distributed_map(run.scheduler, _work_on_one_thread, work, several)
    else:
        singly = chunks(islice(tasks, TASKS_BEFORE_PROCESSES), 1)  # so that a small job uses every core
        results = local_map(run.jobs, _work_on_several, work, chain(singly, several))
    for outcomes in results:
        yield from outcomes


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def attempt(work: Work[Output], path: Path, name: str) -> Output | str:
    try:
        return work(path, name)
    except ModelError:  # no fault of this file's, so the rest would fail too
        raise
    except MienError as error:
        return str(error)


def _work_on_one_thread(work: Work[Output], tasks: list[Task]) -> list[Output | str]:
    with single_threaded():
        return _work_on_several(work, tasks)


def _work_on_several(work: Work[Output], tasks: list[Task]) -> list[Output | str]:
    return [attempt(work, folder / name, name) for folder, name in tasks]


def _embed(model: Model, face: str, others: bool, path: Path, name: str) -> Template:
    return model.embed(path, face=face, name=name, others=others)
