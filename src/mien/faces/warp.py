"""Resampling of grey pictures: bilinear, with edges replicated. On small ones it is thrice as fast as OpenCV's."""

import numpy as np

from mien._internal.arrays import Bytes, Floats
from mien._internal.jit import exact_kernel, inlined
from mien._internal.lanes import floats, load, store
from mien.faces.geometry import Transform

GRID = 4  # pixels between the knots that `bend` takes
_LANES = 16
_COUNTING = np.arange(_LANES, dtype=np.float64)
_BETWEEN = np.arange(GRID, dtype=np.float32) / GRID
_RUN = 1024  # pixels whose scratch arrays fit the fastest cache


def resample(image: Bytes, to_image: Transform, width: int, height: int) -> Bytes:
    """The picture whose pixel z shows `image` at az + b. Aliasing is avoided."""
    a, b = complex(to_image[0]), complex(to_image[1])
    if abs(a) >= 1.5:
        image, a, b = _reduced(image, a, b, width, height)
    places = np.empty((2, height * width + _LANES), np.float32)
    _place_evenly(a, b, width, height, places)
    return _sampled(image, places, width, height)


def bend(image: Bytes, knots: Floats) -> Bytes:
    """The picture whose pixel (`GRID` i, `GRID` j) shows `image` at x, y = `knots[:, j, i]`.

    Places in between are interpolated. The picture ends just before the last knots.
    """
    height, width = GRID * (knots.shape[1] - 1), GRID * (knots.shape[2] - 1)
    places = np.empty((2, height * width + _LANES), np.float32)
    _place_between(knots, places)
    return _sampled(image, places, width, height)


def _sampled(image: Bytes, places: Floats, width: int, height: int) -> Bytes:
    picture = np.empty((height, width), np.uint8)
    _sample(np.ascontiguousarray(image) if image.shape[1] > 1 else image.repeat(2, axis=1), places, picture.ravel())
    return picture


def _reduced(image: Bytes, a: complex, b: complex, width: int, height: int) -> tuple[Bytes, complex, complex]:
    """The part of `image` that is in view, averaged down by a whole factor, and the transform into it."""
    rows, columns = image.shape
    factor, across, down = min(round(abs(a)), rows, columns), a * width, a * height * 1j
    middle = b + (across + down) / 2
    reach_x, reach_y = (abs(across.real) + abs(down.real)) / 2, (abs(across.imag) + abs(down.imag)) / 2
    left = min(max(int(middle.real - reach_x) - factor, 0), columns - factor)
    top = min(max(int(middle.imag - reach_y) - factor, 0), rows - factor)
    right = min(max(int(middle.real + reach_x), left) + 2 * factor, columns)
    bottom = min(max(int(middle.imag + reach_y), top) + 2 * factor, rows)
    small = np.empty(((bottom - top) // factor, (right - left) // factor), np.uint8)
    _average(np.ascontiguousarray(image), left, top, factor, small)
    return small, a / factor, (b - complex(left, top) - (factor - 1) / 2 * (1 + 1j)) / factor


@exact_kernel
def _average(image: Bytes, left: int, top: int, factor: int, small: Bytes) -> None:
    """The means of squares of `factor` pixels."""
    height, width = small.shape
    sums, share = np.empty(width * factor, np.int32), np.float32(1 / (factor * factor))
    for y in range(height):
        for x in range(len(sums)):
            sums[x] = 0
        for j in range(factor):
            for x in range(len(sums)):
                sums[x] += image[np.uint64(top + y * factor + j), np.uint64(left + x)]
        for x in range(width):
            total = sums[np.uint64(x * factor)]
            for i in range(1, factor):
                total += sums[np.uint64(x * factor + i)]
            small[y, x] = np.float32(np.float64(total) * share + 0.5)


@exact_kernel
def _place_evenly(a: complex, b: complex, width: int, height: int, places: Floats) -> None:
    """Each row runs over into the next one's room, here and in `_place_between`."""
    for y in range(height):
        start = a * 1j * y + b
        for x in range(0, width, _LANES):
            steps, at = load(_COUNTING, 0, _LANES) + x, y * width + x
            store(places, at, floats(steps * np.float32(a.real) + np.float32(start.real)))
            store(places, places.shape[1] + at, floats(steps * np.float32(a.imag) + np.float32(start.imag)))


@exact_kernel
def _place_between(knots: Floats, places: Floats) -> None:
    _, down, across = knots.shape
    width = GRID * (across - 1)
    rows = np.empty(down * width + _LANES, np.float32)
    for axis in range(2):
        for j in range(down):
            for i in range(across - 1):
                first, second = knots[axis, j, i], knots[axis, j, i + 1]
                store(rows, j * width + GRID * i, load(_BETWEEN, 0, GRID) * (second - first) + first)
        for y in range(GRID * (down - 1)):
            for x in range(0, width, _LANES):
                at = y // GRID * width + x
                upper, lower = load(rows, at, _LANES), load(rows, at + width, _LANES)
                store(places, axis * places.shape[1] + y * width + x, upper + (lower - upper) * _BETWEEN[y % GRID])


@inlined
def _fixed(place: np.float32, last: np.float32) -> np.uint32:
    """In 256ths, from 0 to `last`. NaN becomes 0, so that no place leads outside the image."""
    fine = place * np.float32(256) + np.float32(0.5)
    return np.uint32(np.int32(min(fine, last) if fine > 0 else np.float32(0)))


@exact_kernel
def _sample(image: Bytes, places: Floats, values: Bytes) -> None:
    """In three passes, so that only the one that fetches the pixels is scalar. `image` is at least two wide."""
    height, width = image.shape
    down = width * (height > 1)
    last_x, last_y = np.float32(256 * (width - 1) - 1), np.float32(max(256 * (height - 1) - 1, 0))
    starts, shares = np.empty(_RUN, np.int32), np.empty(2 * _RUN, np.int16)
    pairs = np.empty(2 * _RUN, np.int16)
    for first in range(0, len(values), _RUN):
        count = min(_RUN, len(values) - first)
        for i in range(count):
            x, y = _fixed(places[0, np.uint64(first + i)], last_x), _fixed(places[1, np.uint64(first + i)], last_y)
            starts[i] = np.uint32(y >> 8) * np.uint32(width) + np.uint32(x >> 8)
            shares[i], shares[_RUN + i] = x, y
        for i in range(count):
            at = starts[i]
            store(pairs, i, load(image, at, 2))
            store(pairs, _RUN + i, load(image, at + down, 2))
        for i in range(count):
            upper, lower = np.uint16(pairs[i]), np.uint16(pairs[_RUN + i])
            u, v = shares[i] & 255, shares[_RUN + i] & 255
            top = np.uint16((upper & 255) * (256 - u) + (upper >> 8) * u)
            bottom = np.uint16((lower & 255) * (256 - u) + (lower >> 8) * u)
            values[np.uint64(first + i)] = np.uint32(top * (256 - v) + bottom * v + 2**15) >> 16
