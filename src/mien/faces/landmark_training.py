"""Train the landmark locator."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.linear_model import LogisticRegression

from mien._internal.arrays import Array, Bytes, Floats
from mien._internal.linear import Linear
from mien._internal.parallel import Progress, silent, threaded
from mien.errors import DataError
from mien.faces import ibug
from mien.faces.degrade import blur, crop, turn
from mien.faces.geometry import as_points, bounds, fill_box, fit_similarity
from mien.faces.landmarks import INTEGRALS, LandmarkLocator, Step, View, descend
from mien.faces.lighting import Lamp
from mien.faces.warp import resample

Example = tuple[Bytes, Array]
"""A grey image and the complex shape of a face in it."""

_FEW = np.array([1, 4, 8, 12, 15, 18, 21, 22, 25, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57])
_MANY = np.r_[0:17:2, 17:22:2, 22:27:2, 27, 30, 31:36:2, 36, 38, 39, 41, 42, 43, 45, 46, 48:55:2, 57, 62, 66]
_ALL = np.arange(ibug.POINTS)
# Resolution, cells, cell size, points and ridge penalty of each step, from coarse to fine.
SCHEDULE = (
    (28, 4, 4.5, _FEW, 0.01),
    (36, 4, 4.0, _MANY, 0.02),
    (48, 4, 3.5, _MANY, 0.03),
    (56, 3, 4.5, _ALL, 0.04),
    (64, 3, 4.0, _ALL, 0.05),
    (80, 3, 3.5, _ALL, 0.06),
)
_MODES = 40  # of 136; the rest would move a landmark by a thousandth of the face's width
_JUDGE = (48, 4, 4.0, _MANY)
_FACE, _FRAME = 104, 208  # pixels; training faces are kept at this size in a frame of that size
_MOST_STARTS = 60_000  # bounds memory: this many rows of features are held at once
LEAST_FACES = 10


def train_landmarks(
    examples: Iterable[Example],
    *,
    feature: str = "gradient",
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> LandmarkLocator:
    """Learn from faces labelled with the 68 iBUG points. `feature` is `gradient` or `lbp`."""
    if feature not in INTEGRALS:
        raise DataError(f"unknown landmark feature {feature!r}; choose {' or '.join(INTEGRALS)}")
    rng = np.random.default_rng(seed)
    faces = [_reframe(example) for example in examples]
    if len(faces) < LEAST_FACES:
        raise DataError(f"landmark training needs at least {LEAST_FACES} labelled faces, and got {len(faces)}")
    faces = [copy for face in faces for copy in _copies(face, rng)]
    mean = _mean_shape([shape for _, shape in faces])
    chosen = np.resize(rng.permutation(len(faces)), min(10 * len(faces), _MOST_STARTS))
    images = [faces[row][0] for row in chosen]
    truth = np.array([faces[row][1] for row in chosen])
    shapes = np.array([_start(mean, shape, rng) for shape in truth])
    steps: list[Step] = []
    for resolution, cells, cell, points, penalty in SCHEDULE:
        progress("learning descent steps", len(steps), len(SCHEDULE) + 1)
        view = View(feature, resolution, cells, cell, points)
        features, zooms = _observe(view, mean, images, shapes, jobs)
        corrections = as_points((truth - shapes) / zooms).reshape(len(shapes), -1)
        steps.append(Step(view, *_ridge(features, corrections, penalty)))
        shapes = shapes + zooms * steps[-1].corrections(features)
        shapes = _swap_errors(mean, shapes, truth, rng)
    progress("learning descent steps", len(steps), len(SCHEDULE) + 1)
    view = View(feature, *_JUDGE)
    judge = _train_judge(view, tuple(steps), mean, faces, rng, jobs)
    progress("learning descent steps", len(steps) + 1, len(SCHEDULE) + 1)
    return LandmarkLocator(as_points(mean), tuple(steps), view, judge)


def landmark_error(shape: Array, truth: Array) -> float:
    """Mean distance between two complex shapes, as a share of the distance between the outer eye corners."""
    left, right = ibug.OUTER_EYE_CORNERS
    return float(np.abs(shape - truth).mean() / abs(truth[left] - truth[right]))


def _reframe(example: Example) -> Example:
    image, shape = example
    size, centre = fill_box(*bounds(shape))
    if len(shape) != ibug.POINTS or not abs(size) > 0:
        raise DataError(f"each face needs {ibug.POINTS} distinct points, and one has {len(np.unique(shape))}")
    a = size / _FACE
    b = centre - a * _FRAME / 2 * (1 + 1j)
    return resample(image, (a, b), _FRAME, _FRAME), ((shape - b) / a).astype(np.complex64)


def _copies(face: Example, rng: np.random.Generator) -> Iterator[Example]:
    """The face and its mirror image, each clean, turned and degraded."""
    image, shape = face
    for picture, points in (face, (image[:, ::-1].copy(), ibug.mirrored(shape, _FRAME))):
        yield picture, points
        yield turn(picture, points, rng, _FACE)
        if rng.random() < 0.5:
            picture, points = turn(picture, points, rng, _FACE)
        shaded = rng.random() < 0.5
        if shaded:
            picture = Lamp.drawn(rng).shine(picture, points, rng)
        if rng.random() < (0.4 if shaded else 0.2):  # as if cropped tight around the face
            margin = round((_FRAME - _FACE * rng.uniform(0.8, 1.1)) / 2)
            picture = crop(picture, margin, margin - 8, margin, margin)
        yield blur(picture, rng, 3.0), points


def _mean_shape(shapes: Sequence[Array]) -> Array:
    total = np.zeros(ibug.POINTS, np.complex128)
    for shape in shapes:
        centred = shape - shape.mean()
        total += centred / np.linalg.norm(centred)
    symmetric = total + ibug.mirrored(total, 1)
    size, centre = fill_box(*bounds(symmetric))
    mean: Array = ((symmetric - centre) / size).astype(np.complex64)
    return mean


def _start(mean: Array, truth: Array, rng: np.random.Generator) -> Array:
    """The mean shape, misplaced about as much as detectors misplace it."""
    a, b = fit_similarity(mean, truth)
    start: Array = (
        a * (np.exp(complex(rng.normal(0, 0.1), rng.normal(0, 0.2))) * mean + complex(*rng.normal(0, 0.07, 2))) + b
    )
    return start.astype(np.complex64)


def _swap_errors(mean: Array, shapes: Array, truth: Array, rng: np.random.Generator) -> Array:
    """Give half the faces another's remaining error. Their own is too small, since the step has seen them."""
    zooms = np.array([[fit_similarity(mean, shape)[0]] for shape in truth], np.complex64)
    swapped = truth + zooms * rng.permutation((shapes - truth) / zooms)
    return np.where(rng.random((len(shapes), 1)) < 0.5, swapped, shapes)


def _observe(view: View, mean: Array, images: Sequence[Bytes], shapes: Array, jobs: int | None) -> tuple[Floats, Array]:
    poses = [fit_similarity(mean, shape) for shape in shapes]
    rows = threaded(lambda row: view.observe(images[row], shapes[row], poses[row])[0], range(len(shapes)), jobs)
    width = view.observe(images[0], shapes[0], poses[0]).size
    return np.fromiter(rows, (np.float32, width), len(shapes)), np.array(poses, np.complex64)[:, :1]


def _ridge(features: Floats, targets: Floats, penalty: float) -> tuple[Linear, Floats]:
    """Ridge regression, with the normal equations of all targets solved by one run of conjugate gradient.

    It comes as a map onto the principal modes of its predictions, and those modes.
    """
    centre, offset = features.mean(axis=0), targets.mean(axis=0)
    features -= centre
    normal, right = features.T @ features / len(features), features.T @ (targets - offset) / len(features)
    features += centre
    # Few faces need a stronger penalty.
    normal[np.diag_indices_from(normal)] += penalty * (_MOST_STARTS / len(features)) ** 0.5 / 10
    system = LinearOperator(
        (right.size, right.size), lambda w: (normal @ w.reshape(right.shape)).ravel(), dtype=np.float32
    )
    weights, _ = cg(system, right.ravel(), rtol=1e-3, maxiter=100)
    weights = weights.reshape(right.shape)
    modes = np.linalg.eigh(weights.T @ right)[1][:, -_MODES:]
    return Linear.quantise(weights @ modes, centre, offset @ modes), np.ascontiguousarray(modes.T, np.float32)


def _decoy(face: Example, mean: Array, rng: np.random.Generator) -> Example:
    """A start on no upright face: on one that is sideways, too small or in part, on background or on noise."""
    image, shape = face
    a, b = fit_similarity(mean, shape)
    kind = rng.random()
    if kind < 0.25:
        a *= np.exp(1j * rng.uniform(0.45, 1.55) * np.pi)
    elif kind < 0.35:
        a *= rng.uniform(2.2, 3.5)
    elif kind < 0.92:
        a *= rng.uniform(0.2, 0.55) * np.exp(2j * np.pi * rng.random())
        b = complex(*rng.uniform(0.1, 0.9, 2)) * _FRAME
    else:
        noise = cv2.GaussianBlur(rng.standard_normal(image.shape), (0, 0), rng.uniform(0.1, 8))
        image = np.clip(128 + noise / noise.std() * rng.uniform(1, 70), 0, 255).astype(np.uint8)
    return image, (a * mean + b).astype(np.complex64)


def _train_judge(
    view: View,
    steps: tuple[Step, ...],
    mean: Array,
    faces: list[Example],
    rng: np.random.Generator,
    jobs: int | None,
) -> Linear:
    """Logistic regression between where the descent ends on faces and where it ends on anything else."""
    count = min(4 * len(faces), _MOST_STARTS // 5)
    chosen = [faces[row] for row in np.resize(rng.permutation(len(faces)), 3 * count)]
    starts = [(image, _start(mean, shape, rng)) for image, shape in chosen[:count]]
    starts += [_decoy(face, mean, rng) for face in chosen[count:]]
    shapes = np.array(list(threaded(lambda start: descend(steps, mean, *start), starts, jobs)))
    features, _ = _observe(view, mean, [image for image, _ in starts], shapes, jobs)
    on_face = np.array([landmark_error(shape, face[1]) < 0.18 for shape, face in zip(shapes, chosen, strict=True)])
    centre = features.mean(axis=0)
    fitted = LogisticRegression(C=1.0, max_iter=300).fit(features - centre, on_face)
    return Linear.quantise(fitted.coef_.T, centre, fitted.intercept_)
