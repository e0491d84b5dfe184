"""YuNet (Wu, Peng and Yu), run by OpenCV on ever larger copies of the photo."""

import cmath
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np

from mien._internal.arrays import Array
from mien.errors import ModelError
from mien.faces.detection import Detection, Sweep, smallest_face, upright_copy
from mien.faces.geometry import Transform, as_complex, fit_similarity
from mien.faces.ibug import FIVE_POINT_LAYOUT
from mien.faces.pyramid import Pyramid

_SIDES = (96, 288, 864)  # the long side of the network's input
_RELIABLE = 14  # faces are found reliably from this many pixels of that input
# The scores of a possible face, a face and a sure one. The last two were chosen on WIDER FACE's and CelebA's
# training photos: sideways and inverted portraits seldom reach 0.86, and upright ones nearly always do.
_POSSIBLE, _FACE, _SURE = 0.6, 0.7, 0.86
# The landmarks' box within YuNet's: medians over 300-W's training faces.
_SIZE, _DROP = 0.865, 0.16


_idle: defaultdict[object, list[Any]] = defaultdict(list)


@contextmanager
def _borrowed(key: object, build: Callable[[], Any]) -> Iterator[Any]:
    """Lend a network. They are slow to load and not safe to share between threads."""
    try:
        engine = _idle[key].pop()
    except IndexError:
        engine = build()
    yield engine
    _idle[key].append(engine)


@dataclass(frozen=True)
class YuNet:
    onnx: bytes = field(repr=False)
    name: str

    @property
    def sure(self) -> float:
        return _SURE

    def sweeps(self, pyramid: Pyramid, turns: int, hasty: bool = False) -> Iterator[Sweep]:
        longest = largest = float(max(pyramid.grey.shape))
        for side in _SIDES[: -1 if hasty else None]:
            yield Sweep(largest, partial(self._search, pyramid, turns, side))
            largest = _RELIABLE * longest / side
            if largest < smallest_face(pyramid.grey) and side >= longest / 2:
                break

    def _search(self, pyramid: Pyramid, turns: int, side: int, narrowest: float, known: Array) -> list[Detection]:
        return [found for found in self.look(pyramid, side, turns) if found.width >= narrowest and found.score >= _FACE]

    def _load(self, size: tuple[int, int]) -> cv2.FaceDetectorYN:
        weights, no_config = np.frombuffer(self.onnx, np.uint8), np.empty(0, np.uint8)
        return cv2.FaceDetectorYN.create("onnx", weights, no_config, size, _POSSIBLE)

    def look(self, pyramid: Pyramid, side: int, turns: int = 0) -> list[Detection]:
        """The possible faces in a copy of the photo whose long side is `side` pixels."""
        zoom = max(pyramid.grey.shape) / side
        small, to_photo = upright_copy(pyramid, zoom, turns)
        # One network for each square input: OpenCV rebuilds its buffers whenever the size changes.
        square = cv2.copyMakeBorder(small, 0, side - small.shape[0], 0, side - small.shape[1], cv2.BORDER_CONSTANT)
        try:
            with _borrowed((self.onnx, side), partial(self._load, (side, side))) as network:
                _, rows = network.detect(cv2.cvtColor(square, cv2.COLOR_GRAY2BGR))
        except cv2.error as error:
            raise ModelError(f"{self.name}: not a YuNet model that OpenCV can run") from error
        found = []
        for row in () if rows is None else rows:
            x, y, width, height = row[:4].tolist()
            points = to_photo(as_complex(row[4:14].reshape(5, 2)))
            centre = complex(to_photo(np.array(complex(x + width / 2, y + height / 2))))
            # The points give the tilt. The box gives a steadier size and place when the head is turned.
            tilt = cmath.phase(fit_similarity(FIVE_POINT_LAYOUT, points)[0])
            found.append(Detection(pose_in_box(centre, zoom * width, zoom * height, tilt), float(row[14]), points))
        return found


def pose_in_box(centre: complex, width: float, height: float, tilt: float) -> Transform:
    """The pose of the face in a box as YuNet and WIDER FACE draw it, from the hairline to the chin."""
    a = cmath.rect(_SIZE * (width + height) / 2, tilt)
    return a, centre + 1j * _DROP * a
