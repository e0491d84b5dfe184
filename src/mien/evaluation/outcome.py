"""The outcome of an evaluation: its figures, and what the report and the table of scores are made from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mien._internal.arrays import Array, Bools, Doubles, Indices
from mien._internal.files import PathLike
from mien._internal.spreadsheet import write_table
from mien.errors import DataError
from mien.evaluation.bench import Unpacked
from mien.evaluation.judging import Answers
from mien.evaluation.measures import GroupRates, Rate, Reliability, ScoreCounts, ScoreTally
from mien.training.faceset import FaceSet

Figures = dict[str, Any]
Scored = tuple[Indices, Indices, Bools, Doubles | Answers]
"""Pairs as two columns of photo numbers, whether each shows one person, and their scores."""

FARS = (0.1, 0.01, 0.001, 0.0001, 0.00001, 0.000001)
MAX_EXPORTED = 10_000_000
NO_FACE = "A pair with no face in either photo counts as an error."
_VERDICTS = np.array(["unsure", "same", "different"])
_LABELS = {
    "auc": "Area under the ROC",
    "eer": "Equal error rate",
    "rank_1": "Rank 1",
    "no_face": "Photos with no face",
    "decided": "Pairs given a verdict",
    "decided_accuracy": "Verdicts that are right",
    "true_accept_rate": "One person called the same",
    "false_accept_rate": "Strangers called the same",
    "false_reject_rate": "One person called different",
    "calibration_error": "Calibration error",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """`figures` is plain JSON, with rates as fractions. docs/evaluation.md explains each."""

    figures: Figures
    paths: Sequence[Path]
    tally: ScoreTally
    counts: ScoreCounts
    scores: Callable[[], Iterable[Scored]]
    threshold: float | None = None
    cmc: Doubles | None = None
    groups: Sequence[GroupRates] = ()

    def summary(self) -> dict[str, str]:
        """The main figures in words."""
        figures, error = self.figures, self.figures["standard_error"]
        label = "Balanced accuracy" if figures["balanced"] else "Accuracy"
        lines = {label: f"{figures['accuracy']:.2%}"}
        lines |= {label: _percent(figures[key]) for key, label in _LABELS.items() if figures.get(key) is not None}
        for probe, rate in figures.get("probes", {}).items():
            lines[f"Rank 1, {probe}"] = _percent(rate)
        for far, rate in figures["true_accepts"].items():
            lines[f"True accepts at {100 * float(far):g}% false accepts"] = _percent(rate)
        if error is not None:
            lines["Standard error of the accuracy"] = f"{100 * error:.2f} points"
        return lines | {"Pairs": f"{figures['pairs']:,}", "Photos": f"{figures['photos']:,}"}

    def group_lines(self) -> list[str]:
        def rate(found: Rate | None) -> str:
            return f"{_percent(found.value)} ({_percent(found.low)} to {_percent(found.high)})" if found else "no pairs"

        return [
            f"{each.group}: false rejects {rate(each.false_rejects)}, false accepts {rate(each.false_accepts)}"
            for each in self.groups
        ]

    def write_report(self, path: PathLike) -> None:
        """One HTML page. It holds small copies of the photos in the worst errors."""
        from mien.evaluation.report import Mistake, ReportData, write_report

        photos = Unpacked(self.paths)
        mistakes = [
            Mistake(photos[pair.a], photos[pair.b], same, pair.score, (self._caption(pair.a), self._caption(pair.b)))
            for same in (False, True)
            for pair in self.tally.worst(same=same)
        ]
        data = ReportData(
            title="{recipe} on {dataset}, {protocol}".format(**self.figures),
            figures=self.summary(),
            counts=self.counts,
            notes=self.figures["notes"],
            threshold=self.threshold,
            reliability=self.tally.reliability,
            cmc=self.cmc,
            groups=self.groups,
            mistakes=mistakes,
        )
        write_report(path, data)

    def write_scores(self, path: PathLike) -> None:
        """A CSV with a row for each pair. A protocol with no calibration leaves the last two columns empty."""
        check_exportable(path, self.figures["pairs"])
        names = np.array(list(map(str, self.paths)), object)

        def rows(a: Indices, b: Indices, same: Bools, scores: Doubles | Answers) -> Iterable[Iterable[object]]:
            columns: list[Array] = [np.full(len(a), None)] * 2
            if isinstance(scores, Answers):
                columns = [scores.probability, np.where(np.isnan(scores.score), "", _VERDICTS[scores.verdict])]
                scores = scores.score
            table = names[a], names[b], same.astype(int), scores, *columns
            return zip(*(column.tolist() for column in table), strict=True)

        header = "a", "b", "same", "score", "probability", "verdict"
        write_table(path, header, (row for block in self.scores() for row in rows(*block)))

    def _caption(self, photo: int) -> str:
        return "/".join(self.paths[photo].parts[-2:])


def check_exportable(path: PathLike, pairs: int) -> None:
    if pairs > MAX_EXPORTED:
        raise DataError(f"{path}: {pairs:,} pairs are over the limit of {MAX_EXPORTED:,} rows for a table of scores")


def curve_figures(counts: ScoreCounts, strangers: ScoreCounts | None = None) -> Figures:
    """True accepts are given at each rate that allows at least one false accept among `strangers`."""
    wide = strangers or counts
    fars = [far for far in FARS if far * wide.different.sum() >= 1]
    return {
        "auc": counts.auc(),
        "eer": counts.eer(),
        "true_accepts": {np.format_float_positional(far): wide.true_accepts(far) for far in fars},
        "pairs": counts.same_pairs + counts.different_pairs,
        "same_pairs": counts.same_pairs,
    }


def face_figures(faces: FaceSet, photos: int) -> Figures:
    failures = list(faces.failures.values())
    return {"dataset": faces.name, "photos": photos, "no_face": len(failures) / photos, "failures": failures}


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


def rank_figures(curve: Doubles) -> Mapping[str, float]:
    return {f"rank_{rank}": float(curve[rank - 1]) for rank in (1, 5, 10, 20)}


def _percent(rate: float) -> str:
    return f"{rate:.2%}" if rate >= 0.001 or not rate else f"{rate:.4%}"
