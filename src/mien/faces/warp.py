"""Resampling of grey pictures: bilinear, with edges replicated. On small ones it is thrice as fast as OpenCV's."""

import numpy as np

from mien._internal.arrays import Bytes, Floats
from mien._internal.jit import exact_kernel
from mien._internal.lanes import converted, load, repeated, scratch, store, where_less
from mien.faces.geometry import Transform

GRID = 4  # pixels between the knots that `bend` takes
_PLACES, _LANES = 16, 32  # places that are computed at once, and pixels that are blended at once
_COUNTING = np.arange(_PLACES, dtype=np.float64)
_BETWEEN = np.arange(GRID, dtype=np.float32) / GRID
_NO_KNOTS = np.empty((0, 2, 0, 0), np.float32)


def resample(image: Bytes, to_image: Transform, width: int, height: int) -> Bytes:
    """The picture whose pixel z shows `image` at az + b. Aliasing is avoided."""
    a, b = complex(to_image[0]), complex(to_image[1])
    if abs(a) >= 1.5:
        image, a, b = _reduced(image, a, b, width, height)
    picture: Bytes = _sampled(image[None], _NO_KNOTS, a, b, width, height)[0]
    return picture


def bend(images: Bytes, knots: Floats) -> Bytes:
    """For each image n, the picture whose pixel (`GRID` i, `GRID` j) shows it at x, y = `knots[n, :, j, i]`.

    One set of knots may serve all images. Places in between are interpolated. Pictures end just before the last knots.
    """
    knots = np.ascontiguousarray(knots, np.float32)
    return _sampled(images, knots, 0j, 0j, GRID * (knots.shape[3] - 1), GRID * (knots.shape[2] - 1))


def _sampled(images: Bytes, knots: Floats, a: complex, b: complex, width: int, height: int) -> Bytes:
    images = np.ascontiguousarray(images) if images.shape[2] > 1 else images.repeat(2, axis=2)
    size = len(images) * height * width
    pictures = np.empty(size + _LANES, np.uint8)
    _sample(images, knots, a, b, width, height, pictures)
    return pictures[:size].reshape(len(images), height, width)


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
    span, share = width * factor, np.float32(1 / (factor * factor))
    columns, means = scratch(span + _PLACES, np.int32), scratch(span + _PLACES, np.uint8)
    for y in range(height):
        for x in range(span):
            columns[x] = 0
        for j in range(factor):
            for x in range(span):
                columns[x] += image[np.uint64(top + y * factor + j), np.uint64(left + x)]
        for x in range(0, span - factor + 1, max(_PLACES // factor, 1) * factor):  # a square at every pixel, at once
            sums = converted(load(columns, x, _PLACES), np.float64)
            for i in range(1, factor):
                sums = sums + converted(load(columns, x + i, _PLACES), np.float64)
            rounded = converted(sums * share + 0.5, np.float32)
            store(means, x, converted(converted(rounded, np.int32), np.uint8))
        for x in range(width):
            small[y, x] = means[np.uint64(x * factor)]


@exact_kernel
def _sample(images: Bytes, knots: Floats, a: complex, b: complex, width: int, height: int, pictures: Bytes) -> None:
    """At the places between the `knots` or, without any, at az + b. `images` are at least two wide.

    Each band of `GRID` rows takes three passes, so that only the one that fetches the pixels is scalar. Places are in
    256ths of a pixel. Whole vectors are stored, so a row runs over into the next, and is therefore filled from its end.
    """
    count, rows, columns = images.shape
    down, room, plane = columns * (rows > 1), GRID * width + _LANES, knots.shape[2] * width
    last_x, last_y = np.float32(256 * (columns - 1) - 1), np.float32(256 * (rows - 1) - (rows > 1))
    starts, shorts = scratch(room, np.int32), scratch(4 * room, np.int16)
    lines = scratch(2 * plane + _LANES, np.float32)  # x and y at each pixel along the rows of knots
    for index in range(count):
        for line in range(2 * knots.shape[2] if index < len(knots) else 0):
            first = (2 * index * knots.shape[2] + line) * knots.shape[3]
            for i in range(knots.shape[3] - 1):
                here, beside = load(knots, first + i, 1) * 256, load(knots, first + i + 1, 1) * 256
                between = load(_BETWEEN, 0, GRID) * repeated(beside - here, GRID) + repeated(here, GRID)
                store(lines, line * width + GRID * i, between)
        for band in range((height + GRID - 1) // GRID):
            tall = min(GRID, height - GRID * band)
            for i in range((width - 1) // _PLACES * _PLACES, -1, -_PLACES):
                at, steps = band * width + i, (load(_COUNTING, 0, _PLACES) + i) * 256
                for j in range(GRID):
                    if len(knots):
                        x, y = load(lines, at, _PLACES), load(lines, plane + at, _PLACES)
                        x = x + (load(lines, at + width, _PLACES) - x) * (j / GRID)
                        y = y + (load(lines, plane + at + width, _PLACES) - y) * (j / GRID)
                    else:
                        row = GRID * band + j
                        x = converted(
                            steps * np.float32(a.real) + np.float32(256 * (b.real - a.imag * row)), np.float32
                        )
                        y = converted(
                            steps * np.float32(a.imag) + np.float32(256 * (b.imag + a.real * row)), np.float32
                        )
                    # NaN becomes the last place, so that none leads outside the image.
                    x, y = x + 0.5, y + 0.5
                    x, y = where_less(x, last_x, x, last_x), where_less(y, last_y, y, last_y)
                    u, v = converted(where_less(x, 0, 0, x), np.int32), converted(where_less(y, 0, 0, y), np.int32)
                    store(starts, j * width + i, (v >> 8) * columns + (u >> 8))
                    store(shorts, j * width + i, converted(u, np.int16))
                    store(shorts, room + j * width + i, converted(v, np.int16))
            image = images[index]
            for i in range(tall * width):
                corner = np.uint32(starts[i])
                store(shorts, 2 * room + i, load(image, corner, 2))
                store(shorts, 3 * room + i, load(image, corner + down, 2))
            for i in range(0, tall * width, _LANES):
                across, downward = load(shorts, i, _LANES) & 255, load(shorts, room + i, _LANES) & 255
                above, below = load(shorts, 2 * room + i, _LANES), load(shorts, 3 * room + i, _LANES)
                above = (above << 8) + ((above >> 8) - (above & 255)) * across
                below = (below << 8) + ((below >> 8) - (below & 255)) * across
                # The high and the low bytes are blended apart, so that no product needs more than 16 bits.
                high = (above & -256) + ((below >> 8) - (above >> 8)) * downward
                low = (above << 8) + ((below & 255) - (above & 255)) * downward
                blended = converted((high + (low >> 8) + 128) >> 8, np.uint8)
                store(pictures, (index * height + GRID * band) * width + i, blended)
