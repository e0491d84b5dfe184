"""Whether there is a face at a given place, and where exactly. Poses are arrays `(n, 2)` of complex `Transform`s."""

import math
from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Bytes, Doubles, Floats
from mien._internal.jit import kernel
from mien.faces.channels import Channels, channels
from mien.faces.perceptron import Perceptron
from mien.faces.pyramid import Pyramid

MIDDLE = -0.1j  # of what the detector looks at, in the face's box: the forehead tells more than the neck
_FACE, _VIEW = 40, 56  # pixels
_OVERALL = 0.5
_MIRROR = np.array([1, 1, -1, -1, 1.0])  # a mirror reverses the turn and the shift across


def corrections(poses: Array, truth: Array) -> Floats:
    """The log of the zoom, the turn, and the shift in face widths that take each of `poses` to the `truth`."""
    steps = np.stack([np.log(truth[..., 0] / poses[:, 0]), (truth[..., 1] - poses[:, 1]) / poses[:, 0]], axis=1)
    return steps.astype(np.complex64).view(np.float32)


def corrected(poses: Array, outputs: Array) -> Array:
    """The poses after a perceptron's `outputs`: the log-odds of a face, and then the four `corrections`."""
    moved = np.empty((len(poses), 2), np.complex128)
    _correct(np.ascontiguousarray(poses, np.complex128), outputs, moved)
    return moved


@kernel
def _correct(poses: Array, outputs: Array, moved: Array) -> None:
    for i in range(len(poses)):
        a, zoom, turn = poses[i, 0], math.exp(outputs[i, 1]), outputs[i, 2]
        moved[i, 0] = a * complex(zoom * math.cos(turn), zoom * math.sin(turn))
        moved[i, 1] = a * complex(outputs[i, 3], outputs[i, 4]) + poses[i, 1]


def views(pyramid: Pyramid, poses: Array, face: int = _FACE, side: int = _VIEW) -> Bytes:
    """Square pictures of `side` pixels, each with its face upright and `face` pixels wide."""
    pictures, corner = np.empty((len(poses), side, side), np.uint8), MIDDLE - (side - 1) / 2 / face * (1 + 1j)
    for index, (a, b) in enumerate(poses.tolist()):
        pictures[index] = pyramid.view((a / face, b + a * corner), side)
    return pictures


def describe(pictures: Bytes) -> Channels:
    """One row of features for each of `views`."""
    planes = channels(pictures, overall=_OVERALL)
    return planes.reshape(len(planes), math.prod(planes.shape[1:]))


@dataclass(frozen=True, eq=False)
class FaceCheck:
    """Looks at each place twice as closely as the scan does, and with the tilt undone."""

    perceptron: Perceptron

    def glance(self, pyramid: Pyramid, poses: Array) -> tuple[Array, Doubles]:
        """Better poses, and the log-odds of a face at each."""
        outputs = self.perceptron.apply(describe(views(pyramid, poses)))
        return corrected(poses, outputs), outputs[:, 0]

    def study(self, pyramid: Pyramid, poses: Array) -> tuple[Array, Doubles]:
        """As `glance`, but the mean over each view and its mirror image."""
        pictures = views(pyramid, poses)
        both = self.perceptron.apply(describe(np.concatenate([pictures, pictures[:, :, ::-1]])))
        outputs = (both[: len(poses)] + both[len(poses) :] * _MIRROR) / 2
        return corrected(poses, outputs), outputs[:, 0]
