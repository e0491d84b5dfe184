"""Follow one person through the frames of a clip."""

from collections.abc import Callable, Sequence

import numpy as np

from mien.model.decision import Judgements
from mien.model.template import Template, Templates


def follow(
    frames: Sequence[Sequence[Template]], judge_all: Callable[[Templates, Templates], Judgements]
) -> tuple[list[Template], int]:
    """The faces of the person who is first in most `frames`, and the number of people who stay in view.

    The person is followed by their looks, so cuts and crossings do no harm.
    """
    chosen = Templates.of([faces[0] for faces in frames])
    alike = judge_all(chosen, chosen).score
    anchor = int(np.lexsort((-alike.sum(axis=1), -(alike > 0).sum(axis=1)))[0])
    followed, others = [], []
    for frame, faces in enumerate(frames):
        scores = judge_all(Templates.of(faces), chosen.take(slice(anchor, anchor + 1))).score[:, 0]
        found = frame == anchor or scores.max() > 0
        followed += [faces[int(scores.argmax())]] * int(found)
        others.append(len(faces) - found)
    # A stray frame is a bad fit or a passer-by. Anyone who stays for a third of the clip is a second face.
    return followed, 1 + int(np.quantile(others, 2 / 3, method="higher"))
