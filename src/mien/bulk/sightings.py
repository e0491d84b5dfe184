"""Every face in many files: each face of a photo, and each appearance in a clip."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, cores, silent
from mien.bulk.workers import LOCAL, Run, each_file
from mien.errors import DataError, MienError, NoFaceError
from mien.faces.finder import CHOICES
from mien.images import VIDEO_SUFFIXES
from mien.images.folders import find_photos
from mien.model.model import Model
from mien.model.result import Box
from mien.model.template import Template
from mien.video import is_video

ALL = "all"
PLACE_COLUMNS = ("x", "y", "width", "height", "start", "end")


@dataclass(frozen=True, eq=False, slots=True)
class Sighting:
    """A face in a file. One in a clip lasts from `start` to `end`, and is in its `box` at `time`, all in seconds.

    A clip that was embedded as a whole has none of these.
    """

    path: str
    template: Template
    box: Box | None
    start: float | None = None
    end: float | None = None
    time: float | None = None

    @classmethod
    def of(cls, path: str, template: Template, *times: float) -> "Sighting":
        return cls(path, template, template.face.box if template.face else None, *times)

    def to_dict(self) -> dict[str, Any]:
        """For JSON, without the template."""
        return {"path": self.path, "box": self.box and [round(pixels, 2) for pixels in self.box]} | self.times()

    def times(self) -> dict[str, float]:
        times = {"start": self.start, "end": self.end, "time": self.time}
        return {key: round(seconds, 3) for key, seconds in times.items() if seconds is not None}

    def is_beside(self, other: "Sighting") -> bool:
        """Whether the two are in view together, and so are two people."""
        if self.path != other.path or self is other:
            return False
        return (self.start or 0) < (other.end or float("inf")) and (other.start or 0) < (self.end or float("inf"))


def place_cells(row: dict[str, Any]) -> tuple[object, ...]:
    """The `PLACE_COLUMNS` of a row with the keys of `Sighting.to_dict`."""
    return *(row.get("box") or [None] * 4), row.get("start"), row.get("end")


class Files:
    """The photos and clips at some paths, counted. They are listed again on each pass, so they take no memory."""

    def __init__(self, paths: PathLike | Iterable[PathLike]) -> None:
        self._roots = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        self.count = self.clips = 0
        for path in find_photos(self._roots):
            self.count += 1
            self.clips += path.suffix.lower() in VIDEO_SUFFIXES
        if not self.count:
            raise DataError(f"{self._roots[0] if self._roots else 'the list'}: holds no photos")

    def threads(self, jobs: int | None) -> int:
        """How many a clip may use. Where there are fewer clips than cores, their frames share the cores."""
        return max(cores(jobs) // max(self.clips, 1), 1)

    def __iter__(self) -> Iterator[str]:
        return map(str, find_photos(self._roots))


def check_choice_or_all(face: str) -> str:
    if face not in (*CHOICES, ALL):
        raise MienError(f"face must be {', '.join(CHOICES)} or {ALL}, not {face!r}")
    return face


def sight_each(
    model: Model, files: Files, run: Run = LOCAL, face: str | None = ALL, *, faceless_fails: bool = False
) -> Iterator[tuple[str, list[Sighting] | str]]:
    """Each file's path, with its faces or the line that says why it failed. Tells `run` of progress and failures."""
    threads = 1 if run.scheduler else files.threads(run.jobs)
    # A lone clip has a progress bar of its own.
    progress = run.progress if files.count == 1 and not run.scheduler else silent
    work = partial(_sight, model, check_choice_or_all(face or model.face), threads, progress, faceless_fails)
    paths, queue = tee(files)
    for done, (outcome, path) in enumerate(zip(each_file(work, queue, run), paths, strict=True), 1):
        if isinstance(outcome, str):
            run.on_error(outcome)
        yield path, outcome
        run.progress("Reading faces", done, files.count)


def _sight(
    model: Model, face: str, threads: int, progress: Progress, faceless_fails: bool, path: Path, name: str
) -> list[Sighting]:
    try:
        if face != ALL:
            found = [Sighting.of(name, model.embed(path, face=face, name=name))]
        elif is_video(path):
            found = sight_clip(model, path, name, threads, progress)
        else:
            found = [Sighting.of(name, each) for each in model.embed_all(path, name)]
    except NoFaceError:
        found = []
    if faceless_fails and not found:
        raise NoFaceError(f"{name}: no face found")
    return found


def sight_clip(model: Model, path: PathLike, name: str, threads: int, progress: Progress) -> list[Sighting]:
    """Each appearance, in the order of their starts."""
    from mien.tracking.streams import track  # SciPy is slow to import

    seen = sorted(track(path, model=model, jobs=threads, name=name, progress=progress), key=lambda each: each.start)
    return [Sighting.of(name, each.template, each.start, each.end, each.time) for each in seen]
