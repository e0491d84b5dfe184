"""Where patches are taken. An anchor is a weighted sum of landmarks, so it follows the face."""

import numpy as np

from mien._internal.arrays import Floats
from mien.errors import DataError
from mien.faces import ibug

# The half of the face on the left of the image, with the midline. The mirror image supplies the other half.
_FACE = [
    *({point: 1.0} for point in (17, 19, 21, 36, 39, 27, 29, 31, 33, 48, 51, 57)),
    *(dict.fromkeys(points, 1 / len(points)) for points in (range(36, 42), (2, 31, 41), (4, 48), (7, 8, 57))),
]
_BETWEEN = [
    *({point: 1.0} for point in (18, 20, 30)),
    *(
        dict.fromkeys(pair, 0.5)
        for pair in [(21, 22), (19, 37), (21, 39), (0, 36), (1, 41), (31, 40), (28, 39), (3, 31), (31, 48)]
    ),
    *(dict.fromkeys(pair, 0.5) for pair in [(33, 51), (62, 66), (5, 59), (6, 58)]),
]
_OUTLINE = [
    *({point: 1.0} for point in (0, 2, 4, 6, 8)),
    {17: 1.3, 30: -0.3},
    {19: 1.5, 30: -0.5},
    {27: 1.9, 33: -0.9},
    {0: 0.6, 19: 1.1, 33: -0.7},
    {19: 2.0, 30: -1.0},
]
_SUMS = {
    "face": _FACE,
    "dense": _FACE + _BETWEEN,
    "outline": _OUTLINE,
    "all": [{point: 1.0} for point in range(ibug.POINTS)],
}
# With five points there is little to follow, so anchors are places in the face's box.
_PLACES = {
    "face": [complex(x, y) for y in (-0.46, -0.32, -0.12, 0.04, 0.18) for x in (-0.3, -0.15, 0)] + [0.38j],
    "dense": [complex(x, y) for y in np.linspace(-0.48, 0.32, 8) for x in (-0.36, -0.24, -0.12, 0)],
    "outline": [-0.5 - 0.3j, -0.48, -0.4 + 0.25j, -0.22 + 0.44j, 0.5j, -0.42 - 0.55j, -0.3 - 0.8j, -0.75j],
}


def anchor_weights(name: str, points: int) -> Floats:
    """`(anchors, points)` weights of a named set, for faces with 68 or five landmarks."""
    if points == ibug.POINTS and name in _SUMS:
        return np.array([[sums.get(point, 0) for point in range(points)] for sums in _SUMS[name]], np.float32)
    if points == 5 and name in _PLACES:
        layout, places = ibug.FIVE_POINT_LAYOUT, np.array(_PLACES[name])
        solve = np.linalg.pinv(np.column_stack([layout.real, layout.imag, np.ones(5)]))
        return np.asarray(np.column_stack([places.real, places.imag, np.ones(len(places))]) @ solve, np.float32)
    raise DataError(f"there are no anchors {name!r} for faces with {points} landmarks")
