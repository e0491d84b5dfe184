"""Train the landmark locator."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from mien._internal.arrays import Array, Bytes, Floats
from mien._internal.linear import Linear
from mien._internal.parallel import Progress, batches, silent, single_threaded, threaded
from mien.errors import DataError
from mien.faces import ibug
from mien.faces.geometry import as_complex, as_points, fit_similarity
from mien.faces.landmark_copies import Copier, Example, cut_out
from mien.faces.landmark_judge import Scene, train_judge
from mien.faces.landmarks import INTEGRALS, LandmarkLocator, Stage, StageStep, View, Windows, nose_offset

_FEW = np.array([1, 4, 8, 12, 15, 18, 21, 22, 25, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57])
_EVEN = np.r_[0:17:2, 17:22:2, 22:27:2, 27, 30, 31:36:2, 36, 38, 39, 41, 42, 43, 45, 46, 48, 50, 52, 54, 57, 62, 66]
_ODD = np.r_[1:17:2, 8, 18, 20, 23, 25, 29, 32, 34, 36, 37, 39, 40, 42, 44, 45, 47, 48, 49, 51, 53, 54, 56, 58, 62, 66]
_TURNS = -0.12, 0.12  # as `nose_offset` in face widths


@dataclass(frozen=True)
class Plan:
    """A stage to be learned: its picture, what each step reads, how many modes a step has, and its ranges of turn."""

    resolution: int
    side: int
    windows: tuple[Windows, ...]
    modes: int
    turns: tuple[float, ...] = ()


SCHEDULE = (
    Plan(24, 46, (Windows(_FEW, 4, 4.0), Windows(_FEW, 4, 3.3)), 24),
    Plan(36, 58, (Windows(_EVEN, 3, 5.0), Windows(_ODD, 3, 4.0), Windows(_EVEN, 3, 3.3)), 40, _TURNS),
    Plan(56, 76, (Windows(_ODD, 3, 4.5), Windows(_EVEN, 3, 3.5), Windows(_ODD, 3, 2.8)), 48, _TURNS),
    Plan(84, 106, (Windows(_EVEN, 3, 3.6), Windows(_ODD, 3, 3.0), Windows(_EVEN, 3, 2.4)), 48, _TURNS),
)
LEAST_FACES = 10
_COPIES, _MOST_COPIES, _STARTS = 30, 50_000, 2  # of each face; in all, which bounds memory; on each copy
_SPOILED = 0.4
_SWAPPED = 0.2
_PENALTY = 0.3  # of ridge regression, over the root of the number of examples
_BORROWED = 0.15  # the weight, for one range of turn, of the examples in the other ranges
_BATCH = 2_000


def train_landmarks(
    examples: Iterable[Example],
    *,
    scenes: Sequence[Scene] = (),
    feature: str = "gradient",
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> LandmarkLocator:
    """Learn from faces labelled with the 68 iBUG points. `feature` is `gradient` or `lbp`."""
    if feature not in INTEGRALS:
        raise DataError(f"unknown landmark feature {feature!r}; choose {' or '.join(INTEGRALS)}")
    faces = [cut_out(_checked(example)) for example in examples]
    if len(faces) < LEAST_FACES:
        raise DataError(f"landmark training needs at least {LEAST_FACES} labelled faces, and got {len(faces)}")
    rng = np.random.default_rng(seed)
    with single_threaded():
        copier = Copier([shape for _, shape in faces])
        copies = _copies(copier, faces, min(_COPIES * len(faces), _MOST_COPIES), rng, jobs)
        stages = _train_stages(copier, copies * _STARTS, feature, rng, jobs, progress)
        view = View(feature, 48, 3, 5.0, _EVEN)
        judge = train_judge(view, stages, copier, copies, scenes, rng, jobs, progress)
    return LandmarkLocator(as_points(copier.mean), stages, view, judge)


def landmark_error(shape: Array, truth: Array) -> float:
    """Mean distance between two complex shapes, as a share of the distance between the outer eye corners."""
    left, right = ibug.OUTER_EYE_CORNERS
    return float(np.abs(shape - truth).mean() / abs(truth[left] - truth[right]))


def _checked(example: Example) -> Example:
    shape = example[1]
    if len(shape) != ibug.POINTS or not np.abs(shape - shape[0]).max() > 0:
        raise DataError(f"each face needs {ibug.POINTS} distinct points, and one has {len(np.unique(shape))}")
    return example


def _copies(
    copier: Copier, faces: Sequence[Example], count: int, rng: np.random.Generator, jobs: int | None
) -> list[Example]:
    draws = zip(np.resize(rng.permutation(len(faces)), count).tolist(), rng.spawn(count), strict=True)
    return list(threaded(lambda draw: copier.copy(faces[draw[0]], draw[1], _SPOILED), draws, jobs))


def _train_stages(
    copier: Copier,
    examples: Sequence[Example],
    feature: str,
    rng: np.random.Generator,
    jobs: int | None,
    progress: Progress,
) -> tuple[Stage, ...]:
    images, truth = [image for image, _ in examples], np.array([shape for _, shape in examples])
    shapes = np.array([a * copier.mean + b for a, b in (copier.start(shape, rng) for shape in truth)])
    stages: list[Stage] = []
    for plan in SCHEDULE:
        mean = as_points(plan.resolution * copier.mean + (plan.side - 1) / 2 * (1 + 1j))
        stage = Stage(feature, plan.resolution, plan.side, mean, ())
        frames = np.array([stage.frame(fit_similarity(copier.mean, shape)) for shape in shapes])
        a, b = frames[:, :1], frames[:, 1:]
        places, goals = as_points((shapes - b) / a), as_points((truth - b) / a)
        for windows in plan.windows:
            done = sum(len(each.steps) for each in (*stages, stage))
            progress("learning descent steps", done, sum(len(each.windows) for each in SCHEDULE))
            features = _read(stage, windows, images, frames, places, jobs)
            step = _fit_step(plan, windows, features, places, goals, jobs)
            for row, each in zip(features, places, strict=True):
                step.move(row[None], each)
            del features, row
            # A step does better on the examples that it learned from than on new ones, so some get another's error.
            swapped = rng.random(len(places)) < _SWAPPED
            places[swapped] = goals[swapped] + rng.permutation((places - goals)[swapped])
            stage = replace(stage, steps=(*stage.steps, step))
        shapes = a * as_complex(places) + b
        stages.append(stage)
    return tuple(stages)


def _read(
    stage: Stage, windows: Windows, images: Sequence[Bytes], frames: Array, places: Floats, jobs: int | None
) -> Floats:
    def one(row: int) -> Floats:
        return stage.read(windows, stage.integral(images[row], frames[row]), places[row])

    def fill(batch: slice) -> None:
        for row in range(batch.start, batch.stop):
            features[row] = one(row)

    features = np.empty((len(images), one(0).size), np.float32)
    list(threaded(fill, batches(len(images), _BATCH), jobs))
    return features


def _fit_step(
    plan: Plan, windows: Windows, features: Floats, places: Floats, goals: Floats, jobs: int | None
) -> StageStep:
    turns = tuple(turn * plan.resolution for turn in plan.turns)
    ranges = np.digitize([nose_offset(each) for each in places], turns)
    targets = (goals - places).reshape(len(places), -1)
    regressors, modes = _ridge(features, targets, ranges, len(turns) + 1, plan.modes, jobs)
    return StageStep(windows, turns, regressors, modes)


def _ridge(
    features: Floats, targets: Floats, ranges: Array, count: int, modes: int, jobs: int | None
) -> tuple[tuple[Linear, ...], Floats]:
    """Ridge regression for each of `count` ranges, as maps onto the principal modes of the predictions; and those."""
    width, centre = features.shape[1], features.mean(axis=0)

    def moments(rows: Array) -> Floats:
        table = np.hstack([features[rows] - centre, np.ones((len(rows), 1), np.float32), targets[rows]])
        return table.T @ table

    def solve(sums: Floats, basis: Floats) -> tuple[Floats, Floats, Floats]:
        """Weights onto `basis`, the covariance of features and targets, and the means of both."""
        means = sums[width] / sums[width, width]
        covariance = sums[:width] / sums[width, width] - np.outer(means[:width], means)
        normal, right = covariance[:, :width], covariance[:, width + 1 :] @ basis
        normal[np.diag_indices(width)] += _PENALTY / sums[width, width] ** 0.5
        return _conjugate_gradient(normal, right), right, means

    def regressor(own: Floats) -> Linear:
        weights, _, means = solve(own + _BORROWED * (total - own), basis)
        return Linear.quantise(weights, centre + means[:width], means[width + 1 :] @ basis)

    sums = np.zeros((count, *[width + 1 + targets.shape[1]] * 2), np.float32)
    for index in range(count):
        rows = np.flatnonzero(ranges == index)
        for part in threaded(moments, (rows[batch] for batch in batches(len(rows), 2 * _BATCH)), jobs):
            sums[index] += part
    total = sums.sum(axis=0)
    weights, right, _ = solve(total, np.eye(targets.shape[1], dtype=np.float32))
    basis = np.linalg.eigh(weights.T @ right)[1][:, -modes:]
    return tuple(threaded(regressor, sums, jobs)), np.ascontiguousarray(basis.T, np.float32)


def _conjugate_gradient(normal: Floats, right: Floats) -> Floats:
    """The normal equations of all targets, solved in one run."""
    system = LinearOperator(
        (right.size, right.size), lambda w: (normal @ w.reshape(right.shape)).ravel(), dtype=np.float32
    )
    weights: Floats = cg(system, right.ravel(), rtol=1.5e-3, maxiter=100)[0].reshape(right.shape)
    return weights
