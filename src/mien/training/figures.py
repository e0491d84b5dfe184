"""The figures on a model card: how a decision does on trials."""

from typing import Any

import numpy as np

from mien._internal.arrays import Array, Bools
from mien._internal.roc import ScoreCounts
from mien.model.decision import DEFAULT_FAR, DEFAULT_FRR, Decision
from mien.training.thresholds import judge_trials
from mien.training.trials import Trials

Figures = dict[str, Any]


def supported(decision: Decision, far: float | None = None, frr: float | None = None) -> tuple[float, float]:
    """The two rates or their defaults, each raised to the least that the decision supports."""
    return max(far or DEFAULT_FAR, decision.accept.least_rate), max(frr or DEFAULT_FRR, decision.reject.least_rate)


def measure(decision: Decision, trials: Trials, far: float | None = None, frr: float | None = None) -> Figures:
    """Rates on pairs of single photos. `far` and `frr` are the targets at which the verdicts were given."""
    trials = trials.only(~trials.pooled)
    judged, same = judge_trials(decision.inputs, decision.posterior, trials), trials.same
    kinds = {"same": same, "different": ~same}
    counts = {"people": len(set(trials.people))} | {
        f"{k}_pairs": int(trials.counts @ rows) for k, rows in kinds.items()
    }
    if same.all() or not same.any():
        return counts

    def mean(values: Array, rows: Bools) -> float:
        return float(np.average(values[rows], weights=trials.counts[rows]))

    far, frr = supported(decision, far, frr)
    loss = -np.log(np.where(same, judged.probability, 1 - judged.probability).clip(1e-9))
    # A least rate of 1 stands for none.
    verdicts = decision.verdicts(judged, min(far, 0.5), min(frr, 0.5))
    levels, places = np.unique(judged.score, return_inverse=True)
    mates, impostors = (np.bincount(places, trials.counts * rows).astype(np.int64) for rows in kinds.values())
    rates = {
        "eer": ScoreCounts(levels, mates, impostors).eer(),
        "log_loss": (mean(loss, same) + mean(loss, ~same)) / 2,
        "false_accepts": mean(verdicts == 1, ~same),
        "true_accepts": mean(verdicts == 1, same),
        "false_rejects": mean(verdicts == -1, same),
        "true_rejects": mean(verdicts == -1, ~same),
    }
    return counts | {"far": far, "frr": frr} | {name: float(f"{rate:.4g}") for name, rate in rates.items()}
