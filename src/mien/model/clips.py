"""The template of one person from a clip."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mien.errors import NoFaceError, SeveralFacesError
from mien.images import Encoded, name_of
from mien.model.template import Template, Templates
from mien.video import sample_frames

if TYPE_CHECKING:
    from mien.model.model import Model


def follow(model: Model, clip: Encoded, choice: str, name: str | None) -> Template:
    """Pool the face that `choice` picks most often. It is followed by its looks, so cuts and crossings do no harm."""
    name = name or name_of(clip)
    frames: list[list[Template]] = []
    for photo in sample_frames(clip, name=name):
        with suppress(NoFaceError):
            frames.append([model.template_of(photo, face) for face in model.finder.rivals(photo, choice)])
    if not frames:
        raise NoFaceError(f"{name}: no face found in the clip")
    chosen = Templates.of([faces[0] for faces in frames])
    alike = model.judge_all(chosen, chosen).score
    anchor = int(np.lexsort((-alike.sum(axis=1), -(alike > 0).sum(axis=1)))[0])
    followed, others = [], []
    for frame, faces in enumerate(frames):
        scores = model.judge(Templates.of(faces), chosen.take(slice(anchor, anchor + 1))).score
        found = frame == anchor or scores.max() > 0
        followed += [faces[scores.argmax()]] * int(found)
        others.append(len(faces) - found)
    # A stray frame is a bad fit or a passer-by. Anyone who stays for a third of the clip is a second face.
    count = 1 + int(np.quantile(others, 2 / 3, method="higher"))
    if choice == "only" and count > 1:
        raise SeveralFacesError(f"{name}: the clip shows more than one person; cut it to one")
    return replace(model.pool(followed), face=None, faces=count).marked(mixed=False)
