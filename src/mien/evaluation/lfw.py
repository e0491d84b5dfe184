"""Labeled Faces in the Wild, by its three protocols."""

import numpy as np

from mien._internal.files import PathLike
from mien.datasets.lfw import read_lfw
from mien.evaluation.bench import Bench, rows_of
from mien.evaluation.method import System, bench_for
from mien.evaluation.outcome import Evaluation
from mien.evaluation.protocols.folds import evaluate_listed
from mien.evaluation.protocols.pair_list import UNTESTED, PairList


def evaluate_lfw(root: PathLike, system: System, bench: Bench | None = None, *, view: int = 2) -> Evaluation:
    """A method is retrained for each fold, on the other folds' people only, and on no copy of a tested photo."""
    bench = bench_for(system, bench)
    evaluation = evaluate_listed(bench, list_lfw(bench, root, view), system)
    evaluation.figures["view"] = view
    return evaluation


def list_lfw(bench: Bench, root: PathLike, view: int = 2) -> PairList:
    lfw = read_lfw(root, view)
    faces, people = bench.find("LFW", lfw.paths, lfw.people, "centre"), np.array(lfw.people)
    numbers = [UNTESTED, 0] if view == 1 else range(len(lfw.folds))
    tested = lfw.folds[1:] if view == 1 else lfw.folds
    return PairList(
        faces,
        lfw.paths,
        [row[row >= 0] for row in rows_of(faces, len(people))[:, None]],
        lfw.paths,
        people,
        np.concatenate([fold.pairs for fold in lfw.folds]),
        np.concatenate([fold.same for fold in lfw.folds]),
        np.repeat(numbers, [len(fold.same) for fold in lfw.folds]),
        [np.isin(people, people[np.append(fold.photos, fold.pairs)]) for fold in tested],
    )
