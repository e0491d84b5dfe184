"""Train the judge, which tells a shape that sits on a face from a failed fit and from a fit to anything else."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier

from mien._internal.arrays import Array, Bools, Bytes, Doubles, Floats
from mien._internal.linear import Linear
from mien._internal.parallel import Progress, threaded
from mien.faces import ibug
from mien.faces.geometry import Transform, fit_similarity
from mien.faces.landmark_copies import FRAME, Copier, Example, spoil
from mien.faces.landmarks import Judge, Stage, View, descend
from mien.faces.warp import resample

_GOOD, _FAILED = 0.07, 0.12  # mean error of the inner points, in face widths; fits in between teach nothing
_MOST_TRIALS = 30_000  # of each kind
_UNITS, _UPDATES, _BATCH = 32, 4_000, 200
_GAIN = 4.0  # brings the features near the spread for which the optimiser's defaults were made


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo with all its faces in `boxes`: x, y, width and height, from the hairline to the chin."""

    image: Bytes
    boxes: Doubles
    clear: Bools  # the faces that the locator should manage


Trial = tuple[Bytes, Array, bool | None]
"""An image, where the descent ended in it, and whether that is on a face, if this is known."""


@dataclass(frozen=True)
class _Trials:
    stages: tuple[Stage, ...]
    copier: Copier
    copies: Sequence[Example]
    scenes: Sequence[Scene]

    def face(self, rng: np.random.Generator) -> Trial:
        image, truth = self.copies[int(rng.integers(len(self.copies)))]
        return self._graded(image, self.copier.start(truth, rng), truth)

    def decoy(self, rng: np.random.Generator) -> Trial:
        """A start on no upright face: on one that is sideways, too small, off centre or in part, or on noise."""
        image, truth = self.copies[int(rng.integers(len(self.copies)))]
        (a, b), kind = fit_similarity(self.copier.mean, truth), rng.random()
        if kind < 0.45:
            a *= np.exp(1j * rng.uniform(0.4, 1.6) * np.pi)
        elif kind < 0.55:
            a *= rng.uniform(1.8, 3.5)
        elif kind < 0.7:
            b += a * rng.uniform(0.3, 0.6) * np.exp(2j * np.pi * rng.random())
        elif kind < 0.92:
            a *= rng.uniform(0.2, 0.55) * np.exp(2j * np.pi * rng.random())
            b = complex(*rng.uniform(0.1, 0.9, 2)) * FRAME
        else:
            noise = cv2.GaussianBlur(rng.standard_normal(image.shape, np.float32), (0, 0), rng.uniform(0.1, 8))
            return self._faceless(np.clip(128 + noise / noise.std() * rng.uniform(1, 70), 0, 255), (a, b), rng)
        return self._graded(image, (a, b), truth)

    def background(self, rng: np.random.Generator) -> Trial:
        """A start anywhere in a scene. Some are spoiled as faces are, lest a flaw be taken for the sign of a face."""
        scene = self.scenes[int(rng.integers(len(self.scenes)))]
        height, width = scene.image.shape
        size = min(height, width) * np.exp(rng.uniform(-3.0, -0.5))
        centre = complex(*rng.uniform(0, (width, height)))
        x, y, across, down = scene.boxes.T
        if ((np.abs(x + across / 2 + 1j * (y + down / 2) - centre) < 0.8 * size) & (down > size / 3)).any():
            return scene.image, size * self.copier.mean + centre, None
        start = FRAME * 0.55, FRAME / 2 * (1 + 1j)
        a = size / start[0] * 1j ** rng.choice(4, p=(0.55, 0.15, 0.15, 0.15))
        image = resample(scene.image, (a, centre - a * start[1]), FRAME, FRAME)
        if rng.random() < 0.2:
            image = spoil(image, start[0] * self.copier.mean + start[1], rng)
        return self._faceless(image, start, rng)

    def boxed(self, rng: np.random.Generator) -> Trial:
        """A clear face of a scene. It has no labelled points, so a fit that fills its box counts as good."""
        faces = [scene for scene in self.scenes if scene.clear.any()]
        scene = faces[rng.integers(len(faces))]
        x, y, width, height = rng.choice(scene.boxes[scene.clear])
        size, centre = 0.5 * width + 0.36 * height, complex(x + width / 2, y + 0.6 * height)
        shape = self._descend(scene.image, self.copier.start(size * self.copier.mean + centre, rng))
        a, b = fit_similarity(self.copier.mean, shape)
        fills = abs(a / size - 1) < 0.3 and abs(b - centre) < 0.2 * size
        return scene.image, shape, True if fills else None

    def _graded(self, image: Bytes, start: Transform, truth: Array) -> Trial:
        shape = self._descend(image, start)
        error = np.abs(shape - truth)[ibug.INNER].mean() / abs(fit_similarity(self.copier.mean, truth)[0])
        return image, shape, None if _GOOD < error < _FAILED else bool(error <= _GOOD)

    def _faceless(self, image: Array, start: Transform, rng: np.random.Generator) -> Trial:
        """Half are fitted again from where they ended, which finds something still more like a face."""
        image = image.astype(np.uint8)
        shape = self._descend(image, start)
        if rng.random() < 0.5:
            shape = self._descend(image, fit_similarity(self.copier.mean, shape))
        return image, shape, False

    def _descend(self, image: Bytes, start: Transform) -> Array:
        return descend(self.stages, self.copier.mean, image, start)


def train_judge(
    view: View,
    stages: tuple[Stage, ...],
    copier: Copier,
    copies: Sequence[Example],
    scenes: Sequence[Scene],
    rng: np.random.Generator,
    jobs: int | None,
    progress: Progress,
) -> Judge:
    """Learn from where `stages` end on `copies` of labelled faces, beside them, and in `scenes`."""
    trials, count = _Trials(stages, copier, copies, scenes), min(2 * len(copies), _MOST_TRIALS)
    kinds = [trials.face, trials.decoy] * count
    if scenes:
        kinds += [trials.background] * (3 * count // 2)
        kinds += [trials.boxed] * min(count // 6, 5 * sum(int(scene.clear.sum()) for scene in scenes))

    def observe(index: int) -> tuple[Floats, bool | None]:
        image, shape, on_face = kinds[index](np.random.default_rng([seed, index]))
        return view.observe(image, shape, fit_similarity(copier.mean, shape))[0], on_face

    seed, labels = int(rng.integers(2**31)), list[bool]()
    features = np.empty((len(kinds), observe(0)[0].size), np.float32)
    for done, (row, on_face) in enumerate(threaded(observe, range(len(kinds)), jobs), 1):
        if on_face is not None:
            features[len(labels)] = row
            labels.append(on_face)
        progress("learning to judge fits", done, len(kinds))
    return fit_judge(features[: len(labels)], np.array(labels), seed)


def fit_judge(features: Floats, on_face: Bools, seed: int) -> Judge:
    """Overwrites `features`."""
    centre = features.mean(axis=0)
    features -= centre
    features *= _GAIN
    batch = min(_BATCH, len(features))
    fitted = MLPClassifier((_UNITS,), alpha=0.03, batch_size=batch, learning_rate_init=4e-4, random_state=seed)
    for _ in range(min(_UPDATES * batch // len(features), 30)):
        fitted.partial_fit(features, on_face, classes=[False, True])
    (first, second), (offsets, bias) = fitted.coefs_, fitted.intercepts_
    return Judge(Linear.quantise(_GAIN * first, centre, offsets), second.astype(np.float32), float(bias[0]))
