"""The figures on a model card: how a decision does on trials."""

from typing import Any

import numpy as np

from mien._internal.roc import ScoreCounts
from mien.model.decision import DEFAULT_FAR, DEFAULT_FRR, Decision
from mien.training.calibration import judge_trials
from mien.training.trials import Trials

Figures = dict[str, Any]


def supported(decision: Decision, far: float | None = None, frr: float | None = None) -> tuple[float, float]:
    """The two rates or their defaults, each raised to the least that the decision supports."""
    return max(far or DEFAULT_FAR, decision.accept.least_rate), max(frr or DEFAULT_FRR, decision.reject.least_rate)


def measure(decision: Decision, trials: Trials, far: float | None = None, frr: float | None = None) -> Figures:
    """Rates on pairs of single photos. `far` and `frr` are the targets at which the verdicts were given."""
    trials = trials.only(~trials.pooled)
    judged, same = judge_trials(decision.inputs, decision.posterior, trials), trials.same
    counts = {"people": len(set(trials.people)), "same_pairs": int(same.sum()), "different_pairs": int((~same).sum())}
    if same.all() or not same.any():
        return counts
    far, frr = supported(decision, far, frr)
    chance = np.where(same, judged.probability, 1 - judged.probability).clip(1e-9)
    # A least rate of 1 stands for none.
    verdicts = decision.verdicts(judged, min(far, 0.5), min(frr, 0.5))
    rates = {
        "eer": ScoreCounts.of(judged.score, same).eer(),
        "log_loss": -(np.log(chance[same]).mean() + np.log(chance[~same]).mean()) / 2,
        "false_accepts": np.mean(verdicts[~same] == 1),
        "true_accepts": np.mean(verdicts[same] == 1),
        "false_rejects": np.mean(verdicts[same] == -1),
        "true_rejects": np.mean(verdicts[~same] == -1),
    }
    return counts | {"far": far, "frr": frr} | {name: float(f"{rate:.4g}") for name, rate in rates.items()}
