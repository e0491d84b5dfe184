"""YuNet (Wu, Peng and Yu), run by OpenCV on ever larger copies of the photo."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np

from mien._internal.arrays import Bytes
from mien.errors import ModelError
from mien.faces.detection import Proposal, Sweep, shrink, smallest_face
from mien.faces.geometry import as_complex, fit_similarity
from mien.faces.ibug import FIVE_POINT_LAYOUT

_SIDES = (96, 288, 864)  # the long side of the network's input
_RELIABLE = 14  # faces are found reliably from this many pixels of that input
_THRESHOLD = 0.6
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

    def sweeps(self, grey: Bytes) -> Iterator[Sweep]:
        largest = float(max(grey.shape))
        for side in _SIDES:
            if largest > smallest_face(grey):
                yield Sweep(largest, False, partial(self._search, grey, side))
            elif side == _SIDES[1]:
                yield Sweep(max(grey.shape), True, partial(self._search, grey, side))
            largest = _RELIABLE * max(grey.shape) / side

    def _load(self, side: int) -> cv2.FaceDetectorYN:
        weights, no_config = np.frombuffer(self.onnx, np.uint8), np.empty(0, np.uint8)
        return cv2.FaceDetectorYN.create("onnx", weights, no_config, (side, side), _THRESHOLD)

    def _search(self, grey: Bytes, side: int, narrowest: float) -> list[Proposal]:
        zoom = max(grey.shape) / side
        small = shrink(grey, 1 / zoom)
        # One network for each square input: OpenCV rebuilds its buffers whenever the size changes.
        square = cv2.copyMakeBorder(small, 0, side - small.shape[0], 0, side - small.shape[1], cv2.BORDER_CONSTANT)
        try:
            with _borrowed((self.onnx, side), partial(self._load, side)) as network:
                _, rows = network.detect(cv2.cvtColor(square, cv2.COLOR_GRAY2BGR))
        except cv2.error as error:
            raise ModelError(f"{self.name}: not a YuNet model that OpenCV can run") from error
        proposals = []
        for row in () if rows is None else rows:
            points = as_complex(row[4:14].reshape(5, 2)) * np.float32(zoom)
            a, _ = fit_similarity(FIVE_POINT_LAYOUT, points)
            # The points give the tilt. The box gives a steadier size and place when the head is turned.
            x, y, width, height = (row[:4] * zoom).tolist()
            a *= _SIZE * (width + height) / 2 / max(abs(a), 1e-6)
            proposals.append(
                Proposal((a, complex(x + width / 2, y + height / 2) + 1j * _DROP * a), float(row[14]), points)
            )
        return [found for found in proposals if abs(found.pose[0]) >= narrowest]
