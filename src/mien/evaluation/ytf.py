"""YouTube Faces: pairs of videos in ten splits."""

import numpy as np

from mien._internal.files import PathLike
from mien.datasets.ytf import read_ytf
from mien.errors import MienError
from mien.evaluation.bench import Bench, rows_of
from mien.evaluation.method import System, bench_for
from mien.evaluation.outcome import Evaluation
from mien.evaluation.protocols.folds import evaluate_listed
from mien.evaluation.protocols.pair_list import PairList
from mien.faces.finder import Hint
from mien.model.model import Model

_PEOPLE = "YouTube Faces shows LFW's people, so a model that has learned from LFW has met them."


def evaluate_ytf(root: PathLike, system: System, bench: Bench | None = None, *, frames: int = 16) -> Evaluation:
    """A video is the mean of up to `frames` frames: of their descriptors, or of a whole model's templates."""
    if frames < 1:
        raise MienError(f"frames must be at least 1, not {frames}")
    bench, ytf = bench_for(system, bench), read_ytf(root, frames)
    paths = [frame for video in ytf.videos for frame in video.frames]
    people, sizes = np.array([video.person for video in ytf.videos]), [len(video.frames) for video in ytf.videos]
    hints: list[Hint | None] = []
    for video in ytf.videos:
        hints += [None] * len(video.frames) if video.boxes is None else [{"box": box} for box in video.boxes]
    faces = bench.find("YouTube Faces", paths, people.repeat(sizes).tolist(), "centre", hints)
    splits, folds = np.unique(ytf.folds, return_inverse=True)
    listed = PairList(
        faces,
        paths,
        [rows[rows >= 0] for rows in np.split(rows_of(faces, len(paths)), np.cumsum(sizes)[:-1])],
        [video.frames[len(video.frames) // 2] for video in ytf.videos],
        people,
        ytf.pairs,
        ytf.same,
        folds,
        [np.isin(people, people[ytf.pairs[ytf.folds == split]]) for split in splits],
        balanced=len(ytf.pairs) < ytf.listed_pairs,
    )
    part = f"Only {len(ytf.pairs):,} of {ytf.listed_pairs:,} pairs are present: don't compare with published figures."
    notes = [part] * listed.balanced + [_PEOPLE] * isinstance(system, Model)
    return evaluate_listed(bench, listed, system, notes)
