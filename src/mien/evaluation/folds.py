"""Evaluate a model or a method on listed pairs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mien._internal.arrays import Bools, Doubles
from mien._internal.parallel import batches, threaded
from mien.evaluation.bench import Bench, faces_key
from mien.evaluation.cache import Entry, code_of, key_of
from mien.evaluation.cosines import fused_scores
from mien.evaluation.judging import ROWS, Answers, answer_later, answer_pairs, templates_of
from mien.evaluation.listed import Listed
from mien.evaluation.measures import FoldAccuracy, ScoreCounts, ScoreTally, fold_accuracy
from mien.evaluation.method import TRAINING, Method, Subject, describe, unseen
from mien.evaluation.outcome import (
    NO_FACE,
    Evaluation,
    Figures,
    count_verdicts,
    curve_figures,
    face_figures,
    verdict_figures,
)
from mien.model.model import Model
from mien.model.template import Templates


def evaluate_listed(bench: Bench, listed: Listed, subject: Subject, notes: Sequence[str] = ()) -> Evaluation:
    (a, b), same, tally = listed.pairs[listed.tested].T, listed.same[listed.tested], ScoreTally()
    answers: Doubles | Answers
    more: Figures = {}
    if isinstance(subject, Method) and subject.protocol != "unrestricted":
        answers = scores = fused_scores(bench, listed, subject)
        counts = _counted(scores, same)
        tally.add(scores, same, a, b)
        accuracy, strangers = fold_accuracy(scores, same, listed.parts, balanced=listed.balanced), None
        how = "Each fold's threshold is the best on the other folds."
    else:
        answers, strangers, accepted = _answers(bench, listed, subject)
        scores, scored = answers.score, ~np.isnan(answers.score)
        counts = _counted(scores, same)
        tally.add(scores, same, a, b, answers.probability)
        parts = [ScoreCounts.of(scores[here], same[here]) for here in listed.parts == np.unique(listed.parts)[:, None]]
        accuracy = FoldAccuracy(tuple(part.accuracy(0, balanced=listed.balanced) for part in parts), (0.0,))
        counted = int(strangers.different.sum())
        strangers += ScoreCounts.of(scores[same], same[same])
        more = verdict_figures(count_verdicts(answers.verdict[scored], same[scored]), tally.reliability, counts)
        more |= {"false_accept_rate": accepted / counted, "stranger_pairs": counted}
        how = "Accuracy is at probability 0.5. False accepts are among all pairs of two people within a fold."
    figures = {
        "accuracy": accuracy.mean,
        "standard_error": accuracy.standard_error if len(accuracy.folds) > 1 else None,
        "balanced": listed.balanced,
        "folds": list(accuracy.folds),
    }
    figures |= curve_figures(counts, strangers) | more | face_figures(listed.faces, listed.photos)
    return Evaluation(
        figures=describe(subject) | figures | {"notes": [*notes, how, NO_FACE]},
        paths=listed.paths,
        tally=tally,
        counts=counts,
        scores=lambda: [(a, b, same, answers)],
        threshold=float(np.mean(accuracy.thresholds)),
    )


def _counted(scores: Doubles, same: Bools) -> ScoreCounts:
    counts = ScoreCounts.of(scores, same)
    counts.roc()  # refuses if either kind of pair is missing
    return counts


def _answers(bench: Bench, listed: Listed, subject: Subject) -> tuple[Answers, ScoreCounts, int]:
    """On the tested pairs; the scores of all strangers within each fold; and how many of them are called the same."""
    tested = listed.faces_of(np.any(listed.held, axis=0))
    shared = None
    if isinstance(subject, Model):
        shared = unseen(subject, tested)
    elif subject.train_on:
        shared = subject.trained(bench, subject.train_on, tested)
    settings: tuple[object, ...] = code_of(*TRAINING, "evaluation/folds.py", "evaluation/judging.py"), listed.key
    if shared:
        settings += (shared.info()["fingerprints"],)
    elif isinstance(subject, Method):
        settings += bench.finder_key, bench.seed, subject.recipe, *map(faces_key, subject.others)

    def compute(fold: int, pairs: Bools) -> Entry:
        held, model = listed.held[fold], shared
        if model is None:
            assert isinstance(subject, Method)
            title = f"fold {fold + 1} of {len(listed.held)}"
            inner = replace(bench, progress=lambda step, *done: bench.progress(f"{title}: {step}", *done))
            model = subject.trained(inner, listed.faces_of(~held), listed.faces_of(held))
        return _held_out(bench, listed, model, held & (listed.sizes > 0), pairs)

    size = len(listed.pairs)
    answers = Answers(np.full(size, np.nan), np.full(size, np.nan), np.zeros(size, np.int8))
    strangers, accepted = ScoreCounts.of([], []), 0
    for fold in range(len(listed.held)):
        if (pairs := listed.scorable & (listed.folds == fold)).any():
            entry = bench.cache.get(key_of("fold", *settings, fold), partial(compute, fold, pairs))
            for name, column in answers._asdict().items():
                column[pairs] = entry[name]
            strangers += ScoreCounts(entry["levels"], 0 * entry["strangers"], entry["strangers"])
            accepted += int(entry["accepted"])
    return answers.at(listed.tested), strangers, accepted


def _held_out(bench: Bench, listed: Listed, model: Model, items: Bools, pairs: Bools) -> Entry:
    frames, ends = templates_of(model, listed.faces_of(items), bench.jobs), listed.sizes[items].cumsum()
    pools = (model.pool([frames[i] for i in rows]) for rows in np.split(range(ends[-1]), ends[:-1]))
    templates = Templates.of([replace(pool, mixed=False) for pool in pools])  # a clip is taken to follow one person
    people = np.unique(listed.people[items], return_inverse=True)[1]

    def strangers(rows: slice) -> Answers:
        answers, a, b = answer_later(model, templates, rows)
        return answers.at((a < b) & (people[a] != people[b]))

    tally, accepted = ScoreTally(worst=1), 0
    for answers in threaded(strangers, batches(len(templates), ROWS), bench.jobs):
        tally.add(answers.score, False, 0, 0)
        accepted += int((answers.verdict == 1).sum())
    counts = tally.counts()
    return answer_pairs(model, templates, (items.cumsum() - 1)[listed.pairs[pairs]])._asdict() | {
        "levels": counts.levels,
        "strangers": counts.different,
        "accepted": np.array(accepted),
    }
