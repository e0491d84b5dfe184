"""One template from a clip: follow one person through frames sampled from all of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mien.errors import NoFaceError, SeveralFacesError
from mien.images import Encoded, name_of
from mien.model.matcher import Matcher
from mien.model.others import smaller_faces
from mien.model.template import Template, Templates
from mien.video import sample_frames

Frames = Sequence[Sequence[Template]]


def embed_clip(matcher: Matcher, clip: Encoded, choice: str, name: str | None, others: bool) -> Template:
    """The person whom `choice` picks most often. Each other person is pooled too, as one of the template's `others`."""
    name = name or name_of(clip)
    frames, small = [], []
    for photo in sample_frames(clip, name=name):
        with suppress(NoFaceError):
            faces = matcher.finder.rivals(photo, choice)
            frames.append([matcher.template_of(photo, face) for face in faces])
            if others:
                small.append([matcher.template_of(photo, face) for face in smaller_faces(matcher, photo, faces)])
    if not frames:
        raise NoFaceError(f"{name}: no face found in the clip")
    followed, rest = _follow(matcher, frames)
    # A stray frame is a bad fit or a passer-by. Anyone who stays for a third of the clip is a second face.
    count = 1 + int(np.quantile([len(faces) for faces in rest], 2 / 3, method="higher"))
    if choice == "only" and count > 1:
        raise SeveralFacesError(f"{name}: the clip shows more than one person; cut it to one")
    people = _pooled_by_person(matcher, [*rest, *small])
    return replace(matcher.pool(followed), face=None, faces=count, mixed=False, others=people)


def _pooled_by_person(matcher: Matcher, frames: Frames) -> tuple[Template, ...]:
    people = []
    frames = [[face for face in faces if not face.fault] for faces in frames]
    while frames := [faces for faces in frames if faces]:
        followed, frames = _follow(matcher, frames)
        people.append(replace(matcher.pool(followed), face=None, mixed=False))
    return tuple(people)


def _follow(matcher: Matcher, frames: Frames) -> tuple[list[Template], Frames]:
    """The faces of the person who is first in most `frames`, and the frames without them.

    The person is followed by their looks, so cuts and crossings do no harm.
    """
    chosen = Templates.of([faces[0] for faces in frames])
    alike = matcher.judge_all(chosen, chosen).mean
    anchor = int(np.lexsort((-alike.sum(axis=1), -(alike > 0).sum(axis=1)))[0])
    followed, rest = [], []
    for frame, faces in enumerate(frames):
        scores = matcher.judge_all(Templates.of(faces), chosen.take(slice(anchor, anchor + 1))).mean[:, 0]
        found = [faces[int(scores.argmax())]] if frame == anchor or scores.max() > 0 else []
        followed += found
        rest.append([face for face in faces if face not in found])
    return followed, rest
