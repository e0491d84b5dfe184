"""From counts to the figures that an evaluation prints as JSON. docs/evaluation.md explains each."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mien._internal.arrays import Array, Bools, Doubles, Indices
from mien.evaluation.measures import Reliability, ScoreCounts
from mien.evaluation.omissions import Omissions
from mien.training.faceset import FaceSet

Figures = dict[str, Any]

FARS = (0.1, 0.01, 0.001, 0.0001, 0.00001, 0.000001)
NO_FACE = "A pair with no face in either photo counts as an error."


def curve_figures(counts: ScoreCounts, impostors: ScoreCounts | None = None) -> Figures:
    """True accepts are given at each rate that allows at least one false accept among `impostors`."""
    wide = impostors or counts
    fars = [far for far in FARS if far * wide.different.sum() >= 1]
    return {
        "auc": counts.auc(),
        "eer": counts.eer(),
        "true_accepts": {np.format_float_positional(far): wide.true_accepts(far) for far in fars},
        "pairs": counts.same_pairs + counts.different_pairs,
        "same_pairs": counts.same_pairs,
    }


def face_figures(faces: FaceSet, photos: int, omissions: Omissions) -> Figures:
    failures = list(faces.failures.values())
    return {
        "dataset": faces.name,
        "photos": photos,
        "no_face": len(failures) / photos,
        "failures": failures,
        "left_out": omissions.files,
    }


def count_verdicts(verdicts: Array, same: Bools) -> Indices:
    """Rows: two people, one person. Columns: different, unsure, same."""
    return np.bincount(3 * same + verdicts + 1, minlength=6).reshape(2, 3)


def verdict_figures(verdicts: Indices, reliability: Reliability | None, counts: ScoreCounts) -> Figures:
    """From `count_verdicts` of the pairs that have faces. The shares decided weigh the two kinds of pair alike."""
    shares = verdicts / np.array([[counts.different_pairs], [counts.same_pairs]]) / 2
    decided, right = float(shares[:, ::2].sum()), float(shares[0, 0] + shares[1, 2])
    return {
        "decided": decided,
        "decided_accuracy": right / decided if decided else None,
        "false_accept_rate": float(verdicts[0, 2] / verdicts[0].sum()),
        "false_reject_rate": float(verdicts[1, 0] / verdicts[1].sum()),
        "true_accept_rate": float(verdicts[1, 2] / counts.same_pairs),
        "calibration_error": reliability.error() if reliability else None,
    }


def verdict_shares(verdicts: Indices, impostor_pairs: int, same_pairs: int) -> Figures:
    """What a user would get, from `count_verdicts`. Pairs that lack a face make each kind's shares up to 1."""

    def shares(counts: Indices, pairs: int) -> dict[str, float]:
        different, unsure, same = counts.tolist()
        outcomes = {
            "same": same,
            "unsure": unsure,
            "different": different,
            "no_face": pairs - same - unsure - different,
        }
        return {outcome: count / pairs for outcome, count in outcomes.items()}

    return {
        "verdicts": {"one_person": shares(verdicts[1], same_pairs), "strangers": shares(verdicts[0], impostor_pairs)}
    }


def rank_figures(curve: Doubles) -> Mapping[str, float]:
    return {f"rank_{rank}": float(curve[rank - 1]) for rank in (1, 5, 10, 20)}
