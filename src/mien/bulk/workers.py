"""Turn a stream of files into a stream of templates, in order and in flat memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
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
Task = tuple[Path, str, str]  # the caller's working folder, a file's path as given, and the choice of face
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


def embed_each(model: Model, paths: Iterable[PathLike], run: Run = LOCAL, face: str | None = None) -> Iterator[Outcome]:
    """One outcome for each path. It reads only a little way ahead in `paths`."""
    check_choice(face := face or model.face)
    folder = Path.cwd()
    tasks = ((folder, os.fspath(path), face) for path in paths)
    several = chunks(tasks, _FILES_PER_TASK)
    if run.scheduler:
        results = distributed_map(run.scheduler, _embed_on_one_thread, model, several)
    else:
        singly = chunks(islice(tasks, TASKS_BEFORE_PROCESSES), 1)  # so that a small job uses every core
        results = local_map(run.jobs, _embed_several, model, chain(singly, several))
    for outcomes in results:
        yield from outcomes


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def _embed_on_one_thread(model: Model, tasks: list[Task]) -> list[Outcome]:
    with single_threaded():
        return _embed_several(model, tasks)


def _embed_several(model: Model, tasks: list[Task]) -> list[Outcome]:
    return [_embed(model, task) for task in tasks]


def _embed(model: Model, task: Task) -> Outcome:
    folder, name, face = task
    try:
        return model.embed(folder / name, face=face, name=name)
    except ModelError:  # no fault of this file's, so the rest would fail too
        raise
    except MienError as error:
        return str(error)
