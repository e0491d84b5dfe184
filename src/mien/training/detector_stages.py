"""Fit the detector's stages in turn. Each learns from the mistakes that the stages before it pass on."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from mien._internal.arrays import Array, Bytes, Doubles, Floats
from mien._internal.parallel import Progress, silent, threaded
from mien.faces.cascade import FACE, STEP, Cascade, Cutoffs, candidates, face_widths, scan
from mien.faces.channels import CELL, Channels, channels
from mien.faces.check import FaceCheck, corrections, describe, views
from mien.faces.detection import distinct, middle
from mien.faces.perceptron import Perceptron
from mien.faces.pyramid import Pyramid
from mien.faces.trees import FEATURES, STAGE, WINDOW, Trees
from mien.training.detector_boosting import boost
from mien.training.detector_perceptron import PerceptronTrainer
from mien.training.detector_scenes import Portrait, Scene, close_up, texture, varied_portrait, varied_scene

Drawn = TypeVar("Drawn")

_TREE_ROUNDS = (4, 0.995), (12, 0.98), (24, 0.9)  # stages, and the share of the windows on faces that they pass
_SCREEN, _CHECK = (96, 0.1), (384, 0.3)  # hidden units and dropout
_SCREEN_RECALL, _GLANCE = 0.988, -2.0
_CHECK_ROUNDS = 5
# False faces for each scene that is held out, above the thresholds `face` and `sure`.
_FALSE_FACES, _FALSE_SURE_FACES = 0.016, 0.002
_NO_TREES = Trees(np.zeros((0, 3), np.int64), *(np.zeros(shape, np.int16) for shape in ((0, 3), (0, 4), 0)))


@dataclass(frozen=True)
class Examples:
    """Endless random examples. `shares` is each portrait's chance, and `effort` scales every amount of work."""

    portraits: Sequence[Portrait]
    shares: Doubles
    scenes: Sequence[Scene]
    rng: np.random.Generator
    effort: float = 1.0
    jobs: int | None = None
    progress: Progress = silent

    def scaled(self, count: int) -> int:
        return math.ceil(count * self.effort)

    def _each(self, step: str, count: int, draw: Callable[[int, np.random.Generator], Drawn]) -> Iterator[Drawn]:
        """Each draw has its own generator, so that the result does not depend on the threads."""
        seed = int(self.rng.integers(2**63))
        work = threaded(lambda index: draw(index, np.random.default_rng([seed, index])), range(count), self.jobs)
        for done, drawn in enumerate(work, 1):
            yield drawn
            self.progress(step, done, count)

    def faces(
        self, step: str, count: int, see: Callable[[Pyramid, Array], Channels], stray: Callable[..., Array]
    ) -> tuple[Channels, Floats]:
        """What `see` makes of varied portraits from poses that `stray`, and the corrections of those poses."""
        chosen = self.rng.choice(len(self.portraits), self.scaled(count), p=self.shares)

        def draw(index: int, rng: np.random.Generator) -> tuple[Channels, Floats]:
            portrait = varied_portrait(self.portraits[chosen[index]], rng)
            poses = stray(portrait.pose, rng)
            return see(Pyramid(portrait.grey), poses), corrections(poses, np.array(portrait.pose))

        features, errors = zip(*self._each(step, len(chosen), draw), strict=True)
        return np.concatenate(features), np.concatenate(errors)

    def from_scenes(
        self, step: str, count: int, take: Callable[[Scene, np.random.Generator], Array], portraits: int = 0
    ) -> Array:
        """All that `take` finds in varied scenes, in textures, in close-ups of both, and in some `portraits`."""

        def draw(index: int, rng: np.random.Generator) -> Array:
            drawn = [varied_scene(self.scenes[index % len(self.scenes)], rng)]
            drawn += [texture(rng) for _ in range(index % 2)]
            drawn += [close_up(each, rng) for each in (drawn[0], *drawn)]
            for choice in rng.integers(len(self.portraits), size=portraits):
                drawn.append(varied_scene(self.portraits[choice].scene(), rng, whole=True))
            return np.concatenate([take(scene, rng) for scene in drawn])

        return np.concatenate(list(self._each(step, self.scaled(count), draw)))


def fit_cascade(examples: Examples, held_out: Sequence[Scene]) -> Cascade:
    """`held_out` scenes set the thresholds."""
    trees, screen, least = fit_scan(examples)
    cascade = fit_check(examples, trees, screen, least)
    return with_cutoffs(cascade, replace(examples, scenes=held_out))


def fit_scan(examples: Examples) -> tuple[Trees, Perceptron, float]:
    """The trees, the screen and its threshold."""
    faces, errors = examples.faces("varying faces for the scan", 80_000, _windows, _on_grid)

    def mistakes(trees: Trees, count: int, most: int, screen: Perceptron | None = None) -> Channels:
        def take(scene: Scene, rng: np.random.Generator) -> Channels:
            poses, windows = scan(trees, Pyramid(scene.grey), face_widths(scene.grey))
            order = rng.permutation(len(poses)) if screen is None else np.argsort(-screen.apply(windows)[:, 0])
            order = order[: min(3 * most, 4 + len(order) // 4)]
            return windows[order[scene.faceless(poses[order])][:most]].astype(np.int8)

        return examples.from_scenes("finding the scan's mistakes", count, take, portraits=2)

    trees, others = _NO_TREES, np.empty((0, FEATURES), np.int8)
    for stages, recall in _TREE_ROUNDS:
        others = np.concatenate([others, mistakes(trees, 500 if len(others) else 150, 60)])
        few = faces[:: max(len(faces) // len(others), 1)]
        trees = boost(few, others, min(stages, examples.scaled(STAGE * stages)), recall, examples.rng)

    trainer = PerceptronTrainer(faces[::50], *_SCREEN, examples.rng)
    others = mistakes(trees, 900, 120)
    screen = trainer.fit(faces, errors, others, examples.scaled(4000))
    others = np.concatenate([others, mistakes(trees, 2400, 60, screen)])
    screen = trainer.fit(faces, errors, others, examples.scaled(16_000))
    return trees, screen, float(np.quantile(screen.apply(faces[::10])[:, 0], 1 - _SCREEN_RECALL))


def fit_check(examples: Examples, trees: Trees, screen: Perceptron, least: float) -> Cascade:
    """Each round draws new faces, and adds the worst mistakes of the last round's check to those already known."""
    check: FaceCheck | None = None

    def take(scene: Scene, rng: np.random.Generator) -> Channels:
        pyramid = Pyramid(scene.grey)
        poses = candidates(screen, least - 0.5, *scan(trees, pyramid, face_widths(scene.grey)))
        poses = np.concatenate([poses, _as_boxed(scene.grey, rng)])
        poses = poses[scene.faceless(poses)]
        if check is not None:
            moved, odds = check.glance(pyramid, poses)
            hard = np.argsort(-odds)[: min(np.count_nonzero(odds > 1.5 * _GLANCE), 15)]
            poses = np.concatenate([poses[hard], moved[hard]])
            poses = poses[scene.faceless(poses)]
        return describe(views(pyramid, rng.permutation(poses)[:50]))

    def see(pyramid: Pyramid, poses: Array) -> Channels:
        return describe(views(pyramid, poses))

    others = examples.from_scenes("finding the screen's mistakes", 1800, take, portraits=2)
    trainer = PerceptronTrainer(others[::20], *_CHECK, examples.rng)
    for round_ in range(_CHECK_ROUNDS):
        if round_:
            others = np.concatenate([others, examples.from_scenes("finding the check's mistakes", 3000, take, 2)])
        faces, errors = examples.faces("varying faces for the check", 70_000, see, _near)
        check = FaceCheck(trainer.fit(faces, errors, others, examples.scaled(4000)))
        del faces
    assert check is not None
    return Cascade(trees, screen, check, Cutoffs(least, _GLANCE, _GLANCE, math.inf))


def with_cutoffs(cascade: Cascade, held_out: Examples) -> Cascade:
    """Set the thresholds from the scores of false faces in scenes that the stages have not seen."""

    def take(scene: Scene, rng: np.random.Generator) -> Doubles:
        pyramid = Pyramid(scene.grey)
        windows = scan(cascade.trees, pyramid, face_widths(scene.grey))
        poses, odds = cascade.examine(pyramid, candidates(cascade.screen, cascade.cutoffs.screen, *windows))
        kept = distinct(poses, odds)
        return odds[kept][replace(scene, level=np.zeros_like(scene.level)).faceless(poses[kept])]

    count = 3000
    scores = np.append(np.sort(held_out.from_scenes("setting the thresholds", count, take))[::-1], _GLANCE)
    ranks = (min(int(rate * held_out.scaled(count)), len(scores) - 1) for rate in (_FALSE_FACES, _FALSE_SURE_FACES))
    face, sure = (float(scores[rank]) for rank in ranks)
    return replace(cascade, cutoffs=replace(cascade.cutoffs, face=face, sure=sure))


def _windows(pyramid: Pyramid, poses: Array) -> Channels:
    """The features that the scan would see at `poses`. The cells around a window take part in its normalisation."""
    planes = channels(views(pyramid, poses, FACE, CELL * (WINDOW + 3)))
    return planes[:, :, 1:-1, 1:-1].reshape(len(poses), FEATURES)


def _on_grid(pose: tuple[complex, complex], rng: np.random.Generator, count: int = 3) -> Array:
    """Where the scan's nearest window may lie. It is upright, so the face is tilted in it."""
    tilts = (rng.normal(0, 0.18, count) * rng.choice([1, 2], count, p=[0.6, 0.4])).clip(-0.85, 0.85)
    shifts = 0.6 * CELL / FACE * rng.uniform(-1, 1, (count, 2)) @ [1, 1j]
    a = pose[0] * STEP ** rng.uniform(-0.65, 0.65, count) * np.exp(1j * tilts)
    return np.stack([a, pose[1] + a * shifts], axis=1)


def _near(pose: tuple[complex, complex], rng: np.random.Generator, count: int = 3) -> Array:
    """Poses as far off as those from the screen, or as near as those that the check has corrected."""
    steps = (rng.uniform(0.2, 1, (count, 1)) * rng.normal(0, [0.13, 0.2, 0.08, 0.08], (count, 4))).view(complex)
    return np.stack([pose[0] * np.exp(steps[:, 0]), pose[1] + pose[0] * steps[:, 1]], axis=1)


def _as_boxed(grey: Bytes, rng: np.random.Generator, count: int = 3) -> Array:
    """Poses that fill much of the picture. The check also sees callers' boxes, which no earlier stage has screened."""
    a = min(grey.shape) * rng.uniform(0.35, 1.4, count) * np.exp(1j * rng.normal(0, 0.1, count))
    return np.stack([a, middle(grey) + a * (rng.normal(0, 0.1, (count, 2)) @ [1, 1j] + 0.08j)], axis=1)


def shares_of(groups: Sequence[Sequence[Portrait]], weights: Sequence[float]) -> Doubles:
    """Each group gets its weight. Within one, turned faces count up to ten times, since portraits have few of them."""
    each = [np.array([1 + 9 * min(portrait.turn / 0.18, 1) ** 3 for portrait in group]) for group in groups]
    shares = np.concatenate([weight * part / part.sum() for weight, part in zip(weights, each, strict=True)])
    normalised: Doubles = shares / shares.sum()
    return normalised
