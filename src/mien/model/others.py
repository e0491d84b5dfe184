"""`different` must hold for every usable face in a photo, not only for the chosen one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien._internal.parallel import batches
from mien.faces.finder import Face
from mien.images import Photo
from mien.model.matcher import Matcher
from mien.model.result import Match, Result, Side, box_in_words
from mien.model.template import Template, Templates

_PAIRS_AT_ONCE = 100_000


def smaller_faces(matcher: Matcher, photo: Photo, known: Sequence[Face]) -> list[Face]:
    """The photo's faces, but for those that are `known`."""
    return [
        face
        for face in matcher.finder.all(photo)
        if all(abs(face.centre - each.centre) > min(face.size, each.size) / 2 for each in known)
    ]


def reconsidered(matcher: Matcher, result: Result, a: Template, b: Template) -> Result:
    """`result`; or, where the chosen faces differ but another pair may match, `unsure` with a pointer to that pair.

    `different` must hold for every pair. A result that is `unsure` already points only to a likely match.
    """
    if result or result.score >= 0 or not (a.others or b.others):
        return result
    first, second = [a, *a.others], [b, *b.others]
    columns, doubts = Templates.of(second), []
    for rows in batches(len(first), max(_PAIRS_AT_ONCE // len(second), 1)):
        judged = matcher.judge_all(Templates.of(first[rows]), columns)
        open_pairs = judged.usable & (matcher.decision.verdicts(judged, result.far, result.frr) >= 0)
        open_pairs &= (result.verdict == "different") | (judged.score > 0)
        if open_pairs.any():
            row, column = divmod(int(np.where(open_pairs, judged.score, -np.inf).argmax()), len(second))
            doubts.append((float(judged.probability[row, column]), rows.start + row, column))
    if not doubts:
        return result
    probability, row, column = max(doubts)
    match = Match(Side.of(first[row]).box, Side.of(second[column]).box, probability)
    faces = [
        f"another face in the {side} image" + (f" (at {box_in_words(box)})" if box else "")
        for side, index, box in (("first", row, match.a), ("second", column, match.b))
        if index
    ]
    reason = f"the chosen faces differ, but {' and '.join(faces)} may match"
    return replace(result, verdict="unsure", reason=reason, may_match=match)
