"""Evaluate a model or a method on listed pairs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mien._internal.arrays import Bools, Doubles, Indices
from mien._internal.parallel import batches, threaded
from mien.evaluation.bench import Bench, faces_key
from mien.evaluation.cache import Entry, key_of
from mien.evaluation.figures import (
    NO_FACE,
    Figures,
    count_verdicts,
    curve_figures,
    face_figures,
    verdict_figures,
    verdict_shares,
)
from mien.evaluation.judging import ROWS, Answers, answer_later, answer_pairs, templates_of
from mien.evaluation.measures import ScoreCounts, ScoreTally, fold_accuracy
from mien.evaluation.method import Method, System, describe
from mien.evaluation.omissions import Omissions
from mien.evaluation.outcome import Evaluation
from mien.evaluation.protocols.cosines import fused_scores
from mien.evaluation.protocols.pair_list import PairList
from mien.model.model import Model
from mien.model.template import Templates


def evaluate_listed(bench: Bench, listed: PairList, system: System, notes: Sequence[str] = ()) -> Evaluation:
    omissions = Omissions()
    listed = _unseen(listed, system, omissions)
    (a, b), same, tally = listed.pairs[listed.tested].T, listed.same[listed.tested], ScoreTally()
    answers: Doubles | Answers
    more: Figures = {}
    how = "For accuracy, each fold's threshold is the best on the other folds."
    if isinstance(system, Method) and system.protocol != "unrestricted":
        answers = scores = fused_scores(bench, listed, system)
        counts = _counted(scores, same)
        tally.add(scores, same, a, b)
        impostors = None
    else:
        answers, impostors, impostor_verdicts = _answers(bench, listed, system)
        scores, scored = answers.score, ~np.isnan(answers.score)
        counts = _counted(scores, same)
        tally.add(scores, same, a, b, answers.probability)
        parts = [ScoreCounts.of(scores[here], same[here]) for here in listed.parts == np.unique(listed.parts)[:, None]]
        impostors += ScoreCounts.of(scores[same], same[same])
        verdicts = count_verdicts(answers.verdict[scored], same[scored])
        more = verdict_figures(verdicts, tally.reliability, counts)
        more |= verdict_shares(np.stack([impostor_verdicts, verdicts[1]]), listed.impostor_pairs, counts.same_pairs)
        counted = int(impostor_verdicts.sum())
        more |= {"false_accept_rate": int(impostor_verdicts[-1]) / counted, "stranger_pairs": counted}
        more["accuracy_at_even_odds"] = float(np.mean([part.accuracy(0, balanced=listed.balanced) for part in parts]))
        how += " Rates for strangers are over all pairs of two people in a fold."
    accuracy = fold_accuracy(scores, same, listed.parts, balanced=listed.balanced)
    figures = {
        "accuracy": accuracy.mean,
        "standard_error": accuracy.standard_error if len(accuracy.folds) > 1 else None,
        "balanced": listed.balanced,
        "folds": list(accuracy.folds),
    }
    figures |= curve_figures(counts, impostors) | more | face_figures(listed.faces, len(listed.photos), omissions)
    return Evaluation(
        figures=describe(system) | figures | {"notes": [*notes, *omissions.notes, how, NO_FACE]},
        paths=listed.paths,
        tally=tally,
        counts=counts,
        scores=lambda: [(a, b, same, answers)],
        threshold=float(np.mean(accuracy.thresholds)),
    )


def _unseen(listed: PairList, system: System, omissions: Omissions) -> PairList:
    """Without the few tested photos, or videos, that a given model has learned from."""
    if not isinstance(system, Model):
        return listed
    tested = listed.faces_of(np.any(listed.held, axis=0))
    seen = tested.sources[omissions.seen(system, tested, listed.photos)]
    rest = listed.without(listed.items_of(np.isin(listed.faces.sources, seen)))
    if lost := len(listed.pairs) - len(rest.pairs):
        omissions.notes.append(f"Listed pairs left out with them: {lost:,}.")
    return rest


def _counted(scores: Doubles, same: Bools) -> ScoreCounts:
    counts = ScoreCounts.of(scores, same)
    counts.roc()  # refuses if either kind of pair is missing
    return counts


def _answers(bench: Bench, listed: PairList, system: System) -> tuple[Answers, ScoreCounts, Indices]:
    """The answers on the tested pairs. Then, of all impostor pairs within a fold, the scores and `count_verdicts`."""
    shared = None
    if isinstance(system, Model):
        shared = system
    elif system.train_on:
        shared = system.trained(bench, system.train_on, listed.faces_of(np.any(listed.held, axis=0)))
    settings: tuple[object, ...] = (listed.key,)
    if shared:
        settings += (shared.info()["fingerprints"],)
    elif isinstance(system, Method):
        settings += bench.finder_key, bench.seed, system.recipe, *map(faces_key, system.others)

    def compute(fold: int, pairs: Bools) -> Entry:
        held, model = listed.held[fold], shared
        if model is None:
            assert isinstance(system, Method)
            title = f"fold {fold + 1} of {len(listed.held)}"
            inner = replace(bench, progress=lambda step, *done: bench.progress(f"{title}: {step}", *done))
            model = system.trained(inner, listed.faces_of(listed.training(fold)), listed.faces_of(held))
        return _held_out(bench, listed, model, held & (listed.sizes > 0), pairs)

    size = len(listed.pairs)
    answers = Answers(np.full(size, np.nan), np.full(size, np.nan), np.zeros(size, np.int8))
    impostors, verdicts = ScoreCounts.of([], []), np.zeros(3, np.int64)
    for fold in range(len(listed.held)):
        if (pairs := listed.scorable & (listed.folds == fold)).any():
            entry = bench.cache.get(key_of("fold", *settings, fold), partial(compute, fold, pairs))
            for name, column in answers._asdict().items():
                column[pairs] = entry[name]
            impostors += ScoreCounts(entry["levels"], 0 * entry["impostors"], entry["impostors"])
            verdicts += entry["verdicts"]
    return answers.at(listed.tested), impostors, verdicts


def _held_out(bench: Bench, listed: PairList, model: Model, items: Bools, pairs: Bools) -> Entry:
    frames, ends = templates_of(model, listed.faces_of(items), bench.jobs), listed.sizes[items].cumsum()
    pools = (model.pool([frames[i] for i in rows]) for rows in np.split(range(ends[-1]), ends[:-1]))
    templates = Templates.of([replace(pool, mixed=False) for pool in pools])  # a clip is taken to follow one person
    people = np.unique(listed.people[items], return_inverse=True)[1]

    def impostors(rows: slice) -> Answers:
        answers, a, b = answer_later(model, templates, rows)
        return answers.at((a < b) & (people[a] != people[b]))

    tally, verdicts = ScoreTally(worst=0), np.zeros(3, np.int64)
    for answers in threaded(impostors, batches(len(templates), ROWS), bench.jobs):
        tally.add(answers.score, False, 0, 0)
        verdicts += count_verdicts(answers.verdict, np.zeros(1, bool))[0]
    counts = tally.counts()
    return answer_pairs(model, templates, (items.cumsum() - 1)[listed.pairs[pairs]])._asdict() | {
        "levels": counts.levels,
        "impostors": counts.different,
        "verdicts": verdicts,
    }
