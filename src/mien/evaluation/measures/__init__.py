"""Measures of verification, identification and calibration. A higher score means more alike.

A pair with no face has the score NaN. It is an error in accuracy, AUC and EER, whichever its label.
Rates at an operating point (the ROC, true accepts, groups) count it as a false reject if it shows one
person. If it shows two it is left out of them: nobody was accepted, and it earns no credit either.
"""

from mien._internal.roc import Roc, ScoreCounts
from mien.evaluation.measures.accuracy import FoldAccuracy, accuracy_across, fold_accuracy
from mien.evaluation.measures.groups import GroupRates, GroupTally, Rate
from mien.evaluation.measures.ranking import cmc, ranks
from mien.evaluation.measures.reliability import Reliability
from mien.evaluation.measures.tally import ScoredPair, ScoreTally

__all__ = [
    "FoldAccuracy",
    "GroupRates",
    "GroupTally",
    "Rate",
    "Reliability",
    "Roc",
    "ScoreCounts",
    "ScoreTally",
    "ScoredPair",
    "accuracy_across",
    "cmc",
    "fold_accuracy",
    "ranks",
]
