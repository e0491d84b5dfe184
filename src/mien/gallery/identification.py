"""Open-set identification: from a shortlist of members to one name, or none."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mien._internal.arrays import Doubles
from mien.errors import MienError
from mien.model.decision import DEFAULT_FAR, Thresholds
from mien.model.model import Model
from mien.model.result import Side
from mien.model.template import Template, Templates

SEARCH_FAR = 0.01
"""The default share of strangers who may get a name."""

MAX_TOP = 100
MARGIN = math.log(20)  # where two members pass, the first must be 20 times as likely as the second
_JUDGED = 20


@dataclass(frozen=True)
class Candidate:
    """As in `Result`. `probability` is for this pair alone at even odds, so it doesn't allow for the gallery's size."""

    name: str
    probability: float
    uncertainty: float
    score: float


@dataclass(frozen=True)
class Identification:
    """True only if there is a `name`; otherwise `reason` says why not. `candidates` come best first.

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

    def __bool__(self) -> bool:
        return self.name is not None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"candidates": [asdict(candidate) for candidate in self.candidates]}


def check_options(model: Model, far: float | None, top: int) -> None:
    model.rates(far, None)
    if not 1 <= top <= MAX_TOP:
        raise MienError(f"top must be from 1 to {MAX_TOP}, not {top}")


def levels(accept: Thresholds, rate: float) -> Doubles:
    """`accept.at(rate)`, continued below the least rate that calibration measured.

    If s is a log likelihood ratio, strangers' scores have e^-s times the density of true pairs' scores, so their
    tail thins about e-fold for each unit of s. The level rises at that pace, or faster if it was rising
    faster over the last two measured decades. A calibration too small for verification's default is not continued.
    """
    least = accept.least_rate
    if rate >= least or least > DEFAULT_FAR:
        return accept.at(rate)
    upper = min(100 * least, accept.rates[-1])
    slope = np.maximum((accept.at(least) - accept.at(upper)) / math.log(upper / least), 1)
    extended: Doubles = accept.at(least) + slope * math.log(least / rate)
    return extended


def nobody(query: Template, far: float | None) -> Identification:
    return Identification(None, (), "the gallery is empty", far or SEARCH_FAR, 0, False, Side.of(query))


def decide(
    model: Model, query: Template, names: list[str], shortlist: Templates, members: int, far: float | None, top: int
) -> Identification:
    """Each member is held to `far / members`, so that the chances of a stranger passing for any sum to `far`."""
    far = far or min(SEARCH_FAR, DEFAULT_FAR * members)  # by default, never more lenient than verification
    vectors = shortlist.vectors.astype(np.float32)
    similarities = model.embedding.similarity.fused.matrix(query.vector[None].astype(np.float32), vectors).ravel()
    rows = np.argsort(-similarities, kind="stable")[: max(top, _JUDGED)]
    nearest, asked = shortlist.take(rows), Templates.of([query])
    judged = model.judge(nearest, asked)
    accept = model.decision.accept
    passes = judged.accepted(levels(accept, far / members))
    identical = nearest.copies(asked)  # a photo shows the same person as itself
    order = np.lexsort((-judged.score, ~identical))
    columns = np.column_stack([judged.probability, judged.uncertainty, judged.score])[order].tolist()
    candidates = [Candidate(names[row], *values) for row, values in zip(rows[order], columns, strict=True)]
    passes = (passes | identical)[order]
    best = candidates[0]
    rivals = [each for each, passed in zip(candidates[1:], passes[1:], strict=True) if passed]
    reason = None
    if not passes[0]:
        unlike = f"is not like enough to any member for a false-accept rate of {100 * far:g}%"
        reason = f"the face {query.fault or unlike}"
        if not query.fault and best.score > 0 and (problem := nearest[int(order[0])].fault):
            reason = f"the nearest member is {best.name}, whose enrolled face {problem}"
        elif not query.fault and np.isinf(levels(accept, far / members)).any():
            reason = "the model's calibration is too small for this search; calibrate it on more people"
    elif rivals and best.score - rivals[0].score < MARGIN:
        reason = f"the face matches both {best.name} and {rivals[0].name}"
    name = None if reason else best.name
    extrapolated = far / members < accept.least_rate
    return Identification(name, tuple(candidates[:top]), reason, far, members, extrapolated, Side.of(query))
