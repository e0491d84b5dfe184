"""Which of the photos filed under one name show that person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien._internal.arrays import Bools, Doubles
from mien.gallery.records import Stored, pool
from mien.model.decision import DEFAULT_FAR, usable
from mien.model.model import Model
from mien.model.template import Template, Templates

REFUSAL_FRR = 0.03
"""The share of a member's own photos that may be taken for someone else's.

It is higher than verification's, since a stranger's photo that is kept lets them pass under that name. It was chosen on
the training people of LFW's View 1.
"""

_VOTERS = 32  # photos enough to tell which one is typical


def strangers(model: Model, known: Sequence[Stored], offered: Sequence[Stored]) -> list[Stored]:
    """The `offered` photos that clearly don't show the person in the `known` ones.

    The person's pool starts from the known photos, or else from the most typical offered one, and grows by those that
    fit it best. So a hard photo is judged against all the easy ones, and a stranger's photos never vouch for each
    other.
    """
    group, waiting = [each for each in known if not each.template.fault], list(offered)
    if not group and waiting:
        group.append(waiting.pop(_typical(model, waiting)))
    while waiting:
        scores, different = _against(model, _stack(waiting), pool(model, group))
        fitting = [row for row in np.argsort(-scores, kind="stable").tolist() if not different[row]]
        if not (joining := set(fitting[: max(len(fitting) // 2, 1)])):
            break
        group += [waiting[row] for row in joining]
        waiting = [each for row, each in enumerate(waiting) if row not in joining]
    return waiting


def with_strangers_aside(model: Model, photos: Sequence[Stored]) -> list[Stored]:
    aside = strangers(model, [], photos)
    return [replace(each, set_aside=each in aside) for each in photos]


def displaces(model: Model, known: Sequence[Stored], joining: Sequence[Stored]) -> bool:
    """Whether these photos, each of which might be the person's, together would take the name from them."""
    if not (known and joining) or (before := pool(model, known)).fault:
        return False
    if differ(model, before, pool(model, joining)):
        return True
    far = max(DEFAULT_FAR, model.decision.accept.least_rate)
    return len(joining) > len(known) and not model.compare(before, pool(model, [*known, *joining]), far=far)


def differ(model: Model, a: Template, b: Template) -> bool:
    """Whether the two clearly show different people."""
    return bool(_against(model, Templates.of([a]), b)[1][0])


def _against(model: Model, photos: Templates, pooled: Template) -> tuple[Doubles, Bools]:
    """Each photo's score, and whether its verdict is `different`."""
    judged = model.judge(photos, Templates.of([pooled]))
    frr = max(REFUSAL_FRR, model.decision.reject.least_rate)
    return judged.score, model.decision.verdicts(judged, frr=frr) < 0


def _typical(model: Model, photos: Sequence[Stored]) -> int:
    """The usable photo that is expected to match most of the others. Of two, the first."""
    good = usable((stack := _stack(photos)).quality)
    rows = np.flatnonzero(good) if good.any() else np.arange(len(photos))
    if len(rows) <= 2:
        return int(rows[0])
    rows = rows[:: -(-len(rows) // _VOTERS)]
    chances = model.judge_all(stack.take(rows), stack.take(rows)).probability
    return int(rows[(chances.sum(axis=1) - chances.diagonal()).argmax()])


def _stack(photos: Sequence[Stored]) -> Templates:
    return Templates.of([each.template for each in photos])
