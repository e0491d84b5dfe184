"""A model before and after a change, on people that the change has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array
from mien.errors import DataError
from mien.model.decision import Decision
from mien.training.figures import Figures, measure, supported
from mien.training.trials import Trials

_COUNTS = ("people", "same_pairs", "different_pairs")
_FAR_TOLERANCE = 3.0  # times the target; a few people can't show a rate more closely
_NOISE = 0.02  # of the true-accept rate
_EER_NOISE = 1.1, 0.002  # as a factor, and on top of that


@dataclass(frozen=True)
class Comparison:
    """The mean figures over folds of people. Both sides have the same pairs and the same target rates."""

    before: Figures
    after: Figures

    @property
    def fault(self) -> str | None:
        """Why the change is not worth having, if it isn't."""
        old, new, far = self.before, self.after, self.after["far"]

        def change(name: str) -> str:
            return f"from {old[name]:.2%} to {new[name]:.2%}"

        if new["eer"] > old["eer"] * _EER_NOISE[0] + _EER_NOISE[1]:
            return f"the equal error rate rose {change('eer')}"
        if new["false_accepts"] > max(_FAR_TOLERANCE * far, old["false_accepts"]):
            return f"false accepts rose {change('false_accepts')}, against a target of {far:.2%}"
        if old["false_accepts"] <= far and new["true_accepts"] < old["true_accepts"] - _NOISE:
            return f"true accepts fell {change('true_accepts')}"
        if new["log_loss"] >= old["log_loss"]:
            return f"the probabilities got no better (log loss from {old['log_loss']:.3g} to {new['log_loss']:.3g})"
        return None


def compare(
    base: Decision,
    before: Trials,
    after: Trials,
    fit: Callable[[Trials], Decision],
    folds: Sequence[Array],
    far: float | None = None,
) -> Comparison:
    """Score each fold of people with `base`, and with a decision that was `fit` to the other people's trials."""
    decisions = [fit(_among(after, np.setdiff1d(after.people, held))) for held in folds]
    far, frr = np.max([supported(decision, far) for decision in (base, *decisions)], axis=0).tolist()
    old = [measure(base, _among(before, held), far, frr) for held in folds]
    new = [measure(each, _among(after, held), far, frr) for each, held in zip(decisions, folds, strict=True)]
    return Comparison(_mean(old), _mean(new))


def _among(trials: Trials, people: Array) -> Trials:
    chosen = np.isin(trials.people, people)
    return trials.only(chosen[trials.pairs[:, 0]] & chosen[trials.pairs[:, 1]])


def _mean(folds: Sequence[Figures]) -> Figures:
    scored = [fold for fold in folds if "eer" in fold]
    if not scored:
        raise DataError("too few photos to hold people out: no fold has both kinds of pair")
    return {name: float(f"{np.mean([fold[name] for fold in scored]):.4g}") for name in scored[0] if name not in _COUNTS}
