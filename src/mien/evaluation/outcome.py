"""The outcome of an evaluation: its figures, and what the report and the table of scores are made from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien._internal.arrays import Array, Bools, Doubles, Indices
from mien._internal.files import Kind, PathLike, starts_with, writing
from mien._internal.spreadsheet import table_kind, write_table
from mien.errors import DataError
from mien.evaluation.bench import Unpacked
from mien.evaluation.figures import Figures
from mien.evaluation.judging import Answers
from mien.evaluation.measures import GroupRates, Rate, ScoreCounts, ScoreTally

Scored = tuple[Indices, Indices, Bools, Doubles | Answers]
"""Pairs as two columns of photo numbers, whether each shows one person, and their scores."""

MAX_EXPORTED = 10_000_000
REPORT = Kind("a report from `mien evaluate`", starts_with(rb"\s*<!doctype html>.*?<p class=.brand.>mien evaluation<"))
_COLUMNS = "a", "b", "same", "score", "probability", "verdict"
SCORES = table_kind("a table of scores from `mien evaluate`", _COLUMNS)
_KINDS = {"one_person": "One person", "strangers": "Strangers"}
_VERDICTS = np.array(["unsure", "same", "different"])
_LABELS = {
    "auc": "Area under the ROC",
    "eer": "Equal error rate",
    "rank_1": "Rank 1",
    "no_face": "Photos with no face",
    "decided": "Pairs given a verdict",
    "decided_accuracy": "Verdicts that are right",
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

    def verdicts(self) -> dict[str, dict[str, str]]:
        """For each kind of pair, the share that gets each verdict, in words. Empty if no whole model was tested."""
        return {
            _KINDS[kind]: {outcome.replace("_", " "): _percent(share) for outcome, share in shares.items()}
            for kind, shares in self.figures.get("verdicts", {}).items()
        }

    def summary(self) -> dict[str, str]:
        """The other main figures in words."""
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

    def write_report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """One HTML page. It holds small copies of the photos in the worst errors."""
        from mien.evaluation.reports.page import Mistake, ReportData, render

        photos = Unpacked(self.paths)
        mistakes = [
            Mistake(photos[pair.a], photos[pair.b], same, pair.score, (self._caption(pair.a), self._caption(pair.b)))
            for same in (False, True)
            for pair in self.tally.worst(same=same)
        ]
        data = ReportData(
            title="{recipe} on {dataset}, {protocol}".format(**self.figures),
            verdicts=self.verdicts(),
            figures=self.summary(),
            counts=self.counts,
            notes=self.figures["notes"],
            threshold=self.threshold,
            reliability=self.tally.reliability,
            cmc=self.cmc,
            groups=self.groups,
            mistakes=mistakes,
            omitted=[*self.figures["failures"], *self.figures["left_out"]],
        )
        with writing(path, REPORT, overwrite=overwrite) as stream:
            stream.write(render(data).encode(errors="replace"))

    def write_scores(self, path: PathLike, *, overwrite: bool = False) -> None:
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

        every_row = (row for block in self.scores() for row in rows(*block))
        write_table(path, _COLUMNS, every_row, kind=SCORES, overwrite=overwrite)

    def _caption(self, photo: int) -> str:
        return "/".join(self.paths[photo].parts[-2:])


def check_exportable(path: PathLike, pairs: int) -> None:
    if pairs > MAX_EXPORTED:
        raise DataError(f"{path}: {pairs:,} pairs are over the limit of {MAX_EXPORTED:,} rows for a table of scores")


def _percent(rate: float) -> str:
    return f"{rate:.2%}" if rate >= 0.001 or not rate else f"{rate:.4%}"
