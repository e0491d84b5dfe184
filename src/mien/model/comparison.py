"""From pairs of templates to results: the verdict, and the reason if it is `unsure`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien.errors import MienError
from mien.model.decision import Decision
from mien.model.matcher import Matcher
from mien.model.others import reconsidered
from mien.model.result import Result, Side, Verdict
from mien.model.template import Template, Templates

_VERDICTS: dict[int, Verdict] = {1: "same", -1: "different", 0: "unsure"}


def compare_pairs(
    matcher: Matcher, pairs: Sequence[tuple[Template, Template]], far: float | None, frr: float | None
) -> list[Result]:
    far, frr = matcher.rates(far, frr)
    if not pairs:
        return []
    if not all(isinstance(side, Template) for pair in pairs for side in pair):
        raise MienError("compare takes templates from embed; to compare photos, call verify")
    first, second = (Templates.of(side) for side in zip(*pairs, strict=True))
    # A photo shows the same person as itself, however poor it is.
    judged, copies = matcher.judge(first, second), first.copies(second)
    judged = replace(judged, usable=judged.usable | copies)
    verdicts = np.where(copies, 1, matcher.decision.verdicts(judged, far, frr))
    columns = verdicts, judged.probability, judged.uncertainty, judged.score, judged.deviation
    results = [
        Result(
            _VERDICTS[verdict],
            probability,
            uncertainty,
            score,
            None if verdict else _doubt(matcher.decision, a, b, score, deviation, far, frr),
            far,
            frr,
            Side.of(a),
            Side.of(b),
        )
        for (a, b), verdict, probability, uncertainty, score, deviation in zip(
            pairs, *(column.tolist() for column in columns), strict=True
        )
    ]
    return [reconsidered(matcher, result, *pair) for result, pair in zip(results, pairs, strict=True)]


def _doubt(decision: Decision, a: Template, b: Template, score: float, deviation: float, far: float, frr: float) -> str:
    for side, template in (("first", a), ("second", b)):
        if problem := template.fault:
            return f"the {side} face {problem}"
    name, rate, table = ("far", far, decision.accept) if score > 0 else ("frr", frr, decision.reject)
    if rate < table.least_rate:
        return f"the model's calibration is too small for {name} {rate:g}; it supports {table.least_rate:g}"
    if deviation > decision.usual_deviation:
        return "these photos are unlike those that the model was calibrated on"
    if score > 0:
        return f"the faces are alike, but not enough for a false-accept rate of {100 * far:g}%"
    return f"the faces differ, but not enough for a false-reject rate of {100 * frr:g}%"
