"""The appearances in a clip, or in frames that arrive one by one."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from numbers import Real

from mien._internal.parallel import Progress, silent, threaded
from mien.errors import MienError
from mien.images import BlankImageError, Encoded, Photo, Source, load_image
from mien.model.loading import load
from mien.model.model import Model
from mien.model.template import Template
from mien.tracking.tracker import Appearance, Tracker
from mien.video.frames import check_rate, lasting_frames

RATE = 3.0
"""The frames a second that are searched for faces."""

Frames = Iterable[Source] | Iterable[tuple[float, Source]]
_Lasting = tuple[float, float, Photo | None]  # from when to when a frame is on show; None if it is blank


def track(
    video: Encoded | Frames,
    *,
    model: Model | None = None,
    fps: float | None = None,
    rate: float = RATE,
    jobs: int | None = None,
    name: str | None = None,
    progress: Progress = silent,
) -> Iterator[Appearance]:
    """Each appearance of a face, as soon as it is over.

    `video` is a clip's path or bytes, or a stream of any length: of `(seconds, frame)`, or of frames that come `fps` a
    second. A clip is searched on `jobs` threads, or all cores. A stream takes one by default, since more read ahead.
    """
    check_rate(rate)
    if isinstance(video, str | os.PathLike | bytes | bytearray | memoryview):
        return _appearances(model or load(), lasting_frames(video, rate, name, progress=progress), jobs)
    if fps is not None:
        check_rate(fps, "fps")
    return _appearances(model or load(), _sampled(video, fps, rate, name or "the stream"), jobs or 1)


def _appearances(model: Model, frames: Iterable[_Lasting], jobs: int | None) -> Iterator[Appearance]:
    def faces_in(frame: _Lasting) -> tuple[float, float, list[Template]]:
        start, end, photo = frame
        faces = model.finder.all(photo) if photo else []
        return start, end, [model.template_of(photo, face, len(faces)) for face in faces if photo]

    tracker = Tracker(model)
    for frame in threaded(faces_in, frames, jobs):
        yield from tracker.update(*frame)
    yield from tracker.finish()


def _sampled(frames: Frames, fps: float | None, rate: float, name: str) -> Iterator[_Lasting]:
    """The first frame after each tick of `rate` a second. The others are not even looked at."""
    latest, tick = -math.inf, -math.inf
    for number, item in enumerate(frames):
        label = f"{name}, frame {number + 1}"
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Real):
            time, frame = float(item[0]), item[1]
        elif fps is not None and not isinstance(item, tuple):
            time, frame = number / fps, item
        else:
            raise MienError(f"{label}: give frames as (seconds, frame), or say how many come a second with fps=")
        if not latest <= time < math.inf:
            raise MienError(f"{label}: its time is {time}, but times must be finite and never fall")
        latest = time
        if math.floor(time * rate) > tick:
            tick, photo = math.floor(time * rate), None
            with suppress(BlankImageError):
                photo = load_image(frame, label)
            yield time, time + 1 / min(rate, fps or rate), photo
