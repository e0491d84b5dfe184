"""Open-set identification: from a shortlist of members to one name, or none."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import accumulate
from typing import Any

import numpy as np

from mien._internal.arrays import Bools, Doubles
from mien.errors import MienError
from mien.gallery.members import Nearest
from mien.model.decision import DEFAULT_FAR, Judgements
from mien.model.model import Model
from mien.model.result import Side
from mien.model.search import SEARCH_FAR, contenders, default_far, levels
from mien.model.template import Template, Templates

MAX_TOP = 100
JUDGED = 20
SHORTLIST = 300
_LOOSER_RATES = (0.01, 0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Candidate:
    """`posterior` is the probability that the face is this member's, given the gallery's size and the other candidates.

    It assumes even odds that the face is a member's at all. The other figures are as in `Result`: for this pair alone.
    """

    name: str
    probability: float
    uncertainty: float
    score: float
    posterior: float


@dataclass(frozen=True)
class Identification:
    """True only if there is a `name`; otherwise `reason` says why not, and `advice` what would help.

    candidates: the nearest members, best first.
    far: the share of strangers that a search of these `members` may name.
    extrapolated: whether that takes a threshold beyond those that the model's calibration measured.
    """

    name: str | None
    candidates: tuple[Candidate, ...]
    reason: str | None
    far: float
    members: int
    extrapolated: bool
    face: Side
    advice: str | None = None

    def __bool__(self) -> bool:
        return self.name is not None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"candidates": [asdict(candidate) for candidate in self.candidates]}


def check_options(model: Model, far: float | None, top: int) -> None:
    model.rates(far, None)
    if not 1 <= top <= MAX_TOP:
        raise MienError(f"top must be from 1 to {MAX_TOP}, not {top}")


def passing(model: Model, judged: Judgements, members: int, far: float) -> Bools:
    """Each member is held to `far / members`, so that the chances of a stranger passing for any sum to `far`."""
    return judged.accepted(levels(model.decision.accept, far / members))


def posteriors(scores: Doubles, members: int) -> Doubles:
    """Bayes' rule, with half the prior on a stranger and the rest shared evenly among the members.

    With likelihood ratios L = exp(score), member i has  L_i / (members + sum_j L_j).  Members who are not among the
    nearest add next to nothing to the sum.
    """
    shares: Doubles = np.exp(scores - np.logaddexp.reduce([math.log(members), *scores]))
    return shares


def nobody(query: Template, far: float | None) -> Identification:
    advice = "enrol someone first"
    return Identification(None, (), "the gallery is empty", far or SEARCH_FAR, 0, False, Side.of(query), advice)


def decide(
    model: Model, queries: Sequence[Template], nearest: Sequence[Nearest], members: int, far: float | None, top: int
) -> list[Identification]:
    """The answer for each query, given its `nearest` members out of all the `members`. All are judged at once."""
    far, sizes = far or default_far(members), [len(each.names) for each in nearest]
    asked = Templates.of(queries).take(np.repeat(np.arange(len(queries)), sizes))
    enrolled = Templates.joined([each.templates for each in nearest])
    judged = model.judge(enrolled, asked)
    passes_among = cache(partial(passing, model, judged))
    identical = enrolled.copies(asked)  # a photo shows the same person as itself
    passes, scores = passes_among(members, far) | identical, judged.score
    figures = np.column_stack([judged.probability, judged.uncertainty, scores])
    extrapolated = far / members < model.decision.accept.least_rate
    possible = np.isfinite(levels(model.decision.accept, far / members)).all()

    def refusal(query: Template, name: str, row: int) -> tuple[str, str]:
        """Why the nearest member does not pass, and what would help."""
        if query.fault:
            return f"the face {query.fault}", "try a sharp, close photo of one person who faces the camera"
        if scores[row] > 0 and (fault := enrolled[row].fault):
            return f"the nearest member is {name}, whose enrolled face {fault}", f"enrol a better photo of {name}"
        if not possible:
            return "the model's calibration is too small for this search", "calibrate it on more people"
        return _too_unlike(query, members, far, lambda size, rate: bool(passes_among(size, rate)[row]))

    def answer(query: Template, names: list[str], start: int) -> Identification:
        rows = slice(start, start + len(names))
        order = np.lexsort((-scores[rows], ~identical[rows])).tolist()
        table = np.column_stack([figures[rows], posteriors(scores[rows], members)])
        candidates = tuple(Candidate(names[row], *table[row].tolist()) for row in order[:top])
        best, close = order[0], contenders(scores[rows], passes[rows], scores[start + order[0]])
        rival = next((row for row in order[1:] if close[row]), None)
        name = reason = advice = None
        if not passes[start + best]:
            reason, advice = refusal(query, names[best], start + best)
        elif rival is not None:
            reason = f"the face matches both {names[best]} and {names[rival]}"
            advice = "check a claimed name; or, if they are one person, join them with `mien gallery rename --merge`"
        else:
            name = names[best]
        return Identification(name, candidates, reason, far, members, extrapolated, Side.of(query), advice)

    return list(map(answer, queries, (each.names for each in nearest), accumulate(sizes, initial=0)))


def named_once(
    answers: Sequence[Identification], together: Callable[[int, int], bool] = lambda a, b: True
) -> list[Identification]:
    """Of the faces that are in view `together` and were given one name, only the best keeps it."""
    settled = list(answers)
    holders: dict[str, list[int]] = {}
    named = [(row, answer.name) for row, answer in enumerate(answers) if answer.name is not None]
    for row, name in sorted(named, key=lambda pair: -answers[pair[0]].candidates[0].score):
        if any(together(row, other) for other in holders.setdefault(name, [])):
            reason, advice = f"another face in view matches {name} better", "check this face by other means"
            settled[row] = replace(answers[row], name=None, reason=reason, advice=advice)
        else:
            holders[name].append(row)
    return settled


def _too_unlike(query: Template, members: int, far: float, passes: Callable[[int, float], bool]) -> tuple[str, str]:
    """A claim or a rate is offered only if the nearest member `passes` among that many members at that rate."""
    if query.faces > 1 and query.others:
        reason = "several people are in view, and the one who was chosen is not like enough to any member"
        return reason, "search for each of them with --face all"
    steps = ["try another photo, or several at once"]
    if passes(1, DEFAULT_FAR):
        steps.append("check a claimed name")
    if rate := next((rate for rate in _LOOSER_RATES if passes(members, rate)), None):
        steps.append(f"allow more false accepts with --far {rate:g}")
    return f"the face is not like enough to any member for a false-accept rate of {100 * far:g}%", "; or ".join(steps)
