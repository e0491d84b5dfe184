"""OpenCV's Haar cascades, searched one octave of sizes at a time."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from mien._internal.arrays import Bytes
from mien.faces.detection import Proposal, Sweep, shrink, smallest_face
from mien.faces.haar import WINDOW, read_haar

# The landmarks' box within the cascade's: medians over 300-W's training faces.
_SIZE, _DROP = 0.845, 0.16
_STRONG = 4  # overlapping hits
_WEAK_HIT, _NO_HIT = 0.9, 0.985  # the landmark confidence that makes up for less evidence


@dataclass(frozen=True)
class _Look:
    """The search steps by two pixels until its window has doubled, so `dense` searches a picture twice the size."""

    cascade: str = "frontalface_alt2"
    dense: bool = True
    tilt: float = 0.0
    mirror: bool = False


_QUICK = _Look(dense=False)
_RETRIES = (_Look(), _Look(tilt=math.radians(25)), _Look(tilt=math.radians(-25)))
_PROFILES = (_Look("profileface"), _Look("profileface", mirror=True))


@dataclass(frozen=True)
class Cascade:
    def sweeps(self, grey: Bytes) -> Iterator[Sweep]:
        def sweep(look: _Look, least: float) -> Sweep:
            return Sweep(2 * least * _SIZE, look.dense, partial(_search, grey, look, least))

        octaves = [min(grey.shape) / 1.5 / 2**octave for octave in range(8)]
        octaves = [least for least in octaves if 2 * least * _SIZE > 1.4 * smallest_face(grey)]
        # Most portraits are settled by the first two octaves, so they come before any retry.
        yield from (sweep(_QUICK, least) for least in octaves[:2])
        yield from (sweep(look, least) for look in _RETRIES + _PROFILES for least in octaves[:2])
        yield from (sweep(look, least) for least in octaves[2:3] for look in (_QUICK, *_RETRIES))
        yield from (sweep(_QUICK, least) for least in octaves[3:])
        yield Sweep(min(grey.shape), True, partial(_guess, grey))


def _guess(grey: Bytes, narrowest: float) -> list[Proposal]:
    """The last resort, for portraits that no cascade sees: try the middle of the photo."""
    side, middle = min(grey.shape), complex(grey.shape[1], grey.shape[0]) / 2
    sizes = [size for size in (0.38 * side, 0.55 * side) if size >= max(narrowest, smallest_face(grey))]
    return [
        Proposal((size, middle + size * complex(shift, _DROP)), 0.0, needs=_NO_HIT)
        for size in sizes
        for shift in (0, -0.15, 0.15)
    ]


def _search(grey: Bytes, look: _Look, least: float, narrowest: float) -> list[Proposal]:
    """Boxes from `least` to twice `least` pixels wide."""
    most, least = 2.1 * least, max(least, narrowest / _SIZE)
    window = WINDOW * (1 + look.dense)
    small = shrink(grey, window / least)
    # Padding finds faces that fill the frame or touch its edge.
    margin = window * 2 // 5 if least > min(grey.shape) / 2 else window // 5
    width, height = small.shape[1] + 2 * margin, small.shape[0] + 2 * margin
    turn = cmath.exp(1j * look.tilt)
    shift = complex(small.shape[1], small.shape[0]) / 2 - turn * complex(width, height) / 2
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    picture = cv2.warpAffine(small, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)
    searched = np.asarray(picture[:, ::-1] if look.mirror else picture, np.uint8)
    found = read_haar(look.cascade).search(searched, window, round(window * most / least), 1 + look.dense)
    zoom = max(grey.shape) / max(small.shape)
    proposals = []
    for (x, y, size, _), count in found:
        centre = complex(width - x - size / 2 if look.mirror else x + size / 2, y + size * (0.5 + _DROP))
        pose = zoom * turn * _SIZE * size, zoom * (turn * centre + shift)
        proposals.append(Proposal(pose, float(count), needs=_WEAK_HIT if count < _STRONG else 0.0))
    return sorted(proposals, key=lambda found: (-found.score, found.pose[1].real, found.pose[1].imag))
