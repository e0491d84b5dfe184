"""The detector's training pictures: labelled photos, changed at random, and made-up textures."""

import cmath
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mien._internal.arrays import Array, Bools, Bytes
from mien.faces import degrade, ibug
from mien.faces.detection import shrink
from mien.faces.geometry import Transform, as_complex, as_points
from mien.faces.lighting import Lamp
from mien.faces.warp import resample

_CONTEXT = 1.0  # face widths that a portrait keeps on each side of the face's centre
_PORTRAIT_WIDTHS = 44, 80  # pixels across the face
_ASKEW = math.radians(65)  # a face that is tilted further belongs to another rotation of the photo


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture and the `poses` of all its faces. The tilt of those that are not `level` is unknown."""

    grey: Bytes
    poses: Array
    level: Bools

    def faceless(self, poses: Array) -> Bools:
        """Which of `poses` are clearly wrong: in place, in size or in rotation."""
        zoom = poses[:, :1] / self.poses[:, 0]
        widest = np.maximum(np.abs(poses[:, :1]), np.abs(self.poses[:, 0]))
        near = (np.abs(poses[:, 1:] - self.poses[:, 1]) < 0.5 * widest) & (np.abs(np.log2(np.abs(zoom))) < 1)
        wrong: Bools = ~(near & ((np.abs(np.angle(zoom)) < _ASKEW) | ~self.level)).any(axis=1)
        return wrong


@dataclass(frozen=True, eq=False)
class Portrait:
    """One face, with a little of what is around it. `points` are its eyes, nose and mouth corners."""

    grey: Bytes
    pose: Transform
    points: Array

    @classmethod
    def cut(cls, grey: Bytes, pose: Transform, points: Array, rng: np.random.Generator) -> "Portrait":
        a, b = pose
        reach = _CONTEXT * abs(a)
        left, top = max(int(b.real - reach), 0), max(int(b.imag - reach), 0)
        part = grey[top : max(int(b.imag + reach), top + 1), left : max(int(b.real + reach), left + 1)]
        zoom = min(rng.uniform(*_PORTRAIT_WIDTHS) / abs(a), 1)
        corner, half = complex(left, top) - (0.5 + 0.5j), 0.5 + 0.5j
        return cls(shrink(part, zoom), (a * zoom, (b - corner) * zoom - half), (points - corner) * zoom - half)

    @property
    def turn(self) -> float:
        """How far the nose is from the midline, in face widths."""
        upright = self.points / self.pose[0]
        return float(abs((upright[2] - upright[[0, 1, 3, 4]].mean()).real))

    def scene(self) -> Scene:
        return Scene(self.grey, np.array([self.pose]), np.ones(1, bool))


def varied_portrait(portrait: Portrait, rng: np.random.Generator) -> Portrait:
    """The face as it might also have been taken: mirrored, covered, skewed, relit, blurred, dark or cut off."""
    grey, (a, b), points = portrait.grey, portrait.pose, portrait.points
    if rng.random() < 0.5:
        grey, points = np.ascontiguousarray(grey[:, ::-1]), ibug.mirrored(points, grey.shape[1])
        a, b = a.conjugate(), grey.shape[1] - 1 - b.conjugate()
    if rng.random() < 0.5:  # another build of face, or another angle of view
        skew = np.eye(2) + rng.normal(0, 0.07, (2, 2))
        skew = (skew + skew.T) / 2
        centre = np.array([b.real, b.imag])
        matrix = np.column_stack([skew, centre - skew @ centre])
        grey = np.asarray(cv2.warpAffine(grey, matrix, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE))
        a, points = a * np.trace(skew) / 2, as_complex(as_points(points - b) @ skew) + b
    if rng.random() < 0.2:
        grey = degrade.occlude(grey, rng, (a, b))
    if rng.random() < 0.1 and portrait.turn < 0.1:
        grey = Lamp.drawn(rng).shine(grey, points, rng)
    if rng.random() < 0.4:
        grey = degrade.blur(grey, rng, max(abs(a) / 18, 1))
    grey = _exposed(grey, rng)
    if rng.random() < 0.2:
        # A close-up loses all four margins, and a face at the photo's edge loses one.
        reach = rng.uniform(0.33, 0.58) + rng.uniform(-0.04, 0.08, 4) if rng.random() < 0.6 else np.full(4, 9.0)
        if reach[0] > 1:
            reach[rng.integers(4)] = rng.uniform(0.2, 0.55)
        left, top, right, bottom = (np.tile([b.real, b.imag], 2) + abs(a) * reach * [-1, -1, 1, 1]).clip(0).astype(int)
        if (part := grey[top:bottom, left:right]).size:
            grey, b, points = np.ascontiguousarray(part), b - complex(left, top), points - complex(left, top)
    return Portrait(grey, (a, b), points)


def varied_scene(scene: Scene, rng: np.random.Generator, whole: bool = False) -> Scene:
    """The scene or a part of it, at any rotation and size. Faces that end up askew become things to reject."""
    grey, poses = scene.grey, scene.poses
    if rng.random() < 0.5:
        grey, poses = np.ascontiguousarray(grey[:, ::-1]), poses.conj() * [1, -1] + [0, grey.shape[1] - 1]
    tilt = rng.choice(4, p=[0.4, 0.2, 0.2, 0.2]) * math.pi / 2 + (rng.random() < 0.6) * rng.uniform(-0.6, 0.6)
    a = cmath.rect(math.exp(rng.uniform(-0.5, 0.25)), tilt)
    share = 1.0 if whole or rng.random() < 0.7 else rng.uniform(0.08, 0.6)
    size = np.maximum(share * np.array(grey.shape[::-1]) * rng.uniform(0.7, 1, 2), 24)
    centre = complex(*(np.array(grey.shape[::-1]) * (0.5 + (1 - share) * rng.uniform(-0.5, 0.5, 2))))
    width, height = (size[:: 1 if abs(a.real) > abs(a.imag) else -1] / abs(a)).astype(int).tolist()
    b = centre - a * complex(width, height) / 2
    grey = resample(grey, (a, b), width, height)
    if rng.random() < 0.1:
        grey = degrade.blur(grey, rng, 2)
    if not whole and rng.random() < 0.15:  # a negative image is a new scene, whose faces are left out of account
        grey, scene = 255 - grey, replace(scene, level=np.zeros_like(scene.level))
    if not whole and share < 1 and rng.random() < 0.5:  # keeps painted shapes from being a sign of a face
        for _ in range(4):
            spot = complex(rng.uniform(0, width), rng.uniform(0, height))
            grey = degrade.occlude(grey, rng, (complex(rng.uniform(24, 100)), spot))
    return replace(scene, grey=_exposed(grey, rng), poses=(poses - [0, b]) / a)


def close_up(scene: Scene, rng: np.random.Generator) -> Scene:
    """A small part of the scene. Without these, the repeated edge around a close-up would be a sign of a face."""
    width, height = rng.integers(36, 52, 2).tolist()
    a = min(math.exp(rng.uniform(0, 2)), min(scene.grey.shape) / max(width, height))
    b = complex(*(rng.random(2) * (np.array(scene.grey.shape[::-1]) - a * np.array([width, height]))))
    return replace(scene, grey=resample(scene.grey, (a, b), width, height), poses=(scene.poses - [0, b]) / a)


def _exposed(grey: Bytes, rng: np.random.Generator) -> Bytes:
    """With another tone curve, and at times far darker, washed out or noisy."""
    curve = 255 * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.3))
    kind = rng.random()
    if kind < 0.15:
        curve *= math.exp(rng.uniform(-2.8, -0.5))
    elif kind < 0.3:
        contrast = rng.uniform(0.25, 0.9)
        curve = contrast * curve + rng.uniform(0, 1 - contrast) * 255
    shades = np.asarray(cv2.LUT(grey, curve.astype(np.float32)))
    if rng.random() < 0.15:
        shades += rng.uniform(0, 0.05) * curve[-1] * rng.standard_normal(grey.shape, np.float32)
    return np.asarray(cv2.convertScaleAbs(np.maximum(shades, 0)))


def texture(rng: np.random.Generator) -> Scene:
    """A picture of no face: clouds of noise, heaps of shapes like gravel or leaves, or print."""
    side = int(rng.integers(60, 400))
    grey = (_clouds, _clouds, _heap, _heap, _print)[rng.integers(5)](side, rng)
    if rng.random() < 0.3:  # faces are symmetric, but symmetry makes no face
        grey = np.hstack([grey[:, : side // 2], grey[:, side // 2 :: -1]])
    return Scene(_exposed(grey, rng), np.empty((0, 2), complex), np.empty(0, bool))


def _clouds(side: int, rng: np.random.Generator) -> Bytes:
    slope, finest = rng.uniform(-0.3, 1.5), rng.integers(4)
    shades = np.zeros((side, side), np.float32)
    for grain in (2 ** np.arange(finest, finest + rng.integers(1, 6))).tolist():
        noise = rng.standard_normal((side // grain + 2,) * 2, np.float32)
        shades += grain**slope * cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)
    return np.asarray(255 * (shades - shades.min()) / np.ptp(shades), np.uint8)


def _heap(side: int, rng: np.random.Generator) -> Bytes:
    """The dead leaves model (Lee, Mumford and Huang 2001), with a shadow under each leaf."""
    grey, least = _clouds(side, rng), rng.uniform(1.5, 8)
    count = min(int(rng.uniform(0.05, 0.4) * (side / least) ** 2), 600)
    axes = least * (1 + rng.pareto(2, (count, 1))).clip(max=12) * rng.uniform(0.4, 1.4, (count, 2))
    leaves = np.column_stack([rng.uniform(0, side, (count, 2)), axes, rng.uniform(0, 255, (count, 2))]).astype(int)
    for x, y, long, short, angle, shade in leaves.tolist():
        cv2.ellipse(grey, (x, y + short // 3), (long, short), angle, 0, 360, (shade // 4,), -1)
        cv2.ellipse(grey, (x, y), (long, short), angle, 0, 360, (shade,), -1)
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.5, 2)))


def _print(side: int, rng: np.random.Generator) -> Bytes:
    paper, ink = rng.permutation([rng.integers(150, 256), rng.integers(100)]).tolist()
    grey, size = np.full((side, side), paper, np.uint8), rng.uniform(0.3, 2)
    for y in range(0, side, int(size * rng.uniform(25, 45))):
        text = bytes(rng.integers(32, 123, 60).tolist()).decode()
        cv2.putText(grey, text, (0, y), cv2.FONT_HERSHEY_SIMPLEX, size, (ink,), int(rng.integers(1, 4)), cv2.LINE_AA)
    return grey
