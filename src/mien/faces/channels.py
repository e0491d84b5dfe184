"""Aggregated channel features (Dollar et al. 2014): what the detector sees of a picture.

Each cell pools 8 x 8 pixels, weighted towards its middle, and cells lie `CELL` pixels apart. The channels are eight
gradient directions, the strength of all gradients, and the cell's brightness against its neighbours'. Gradients are of
the square root of the grey levels, and are divided by their strength nearby, so that exposure hardly matters.
"""

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Bytes, Floats
from mien._internal.jit import exact_kernel, inlined
from mien._internal.lanes import converted, filled, load, paired_sums, roots, scratch, store, where_less

Channels = NDArray[np.int8]

CELL, CHANNELS, LEVELS = 4, 10, 128
_DIRECTIONS, _STRENGTH, _BRIGHTNESS = 8, 8, 9
_LANES = 16
_SPAN = CELL * _LANES  # the pixels across so many cells
_RISING = np.tile(np.array([1, 1, 3, 3], np.float32), _LANES + 1)  # for half a cell; shifted by 2, for the other
_GAINS = np.array([1, 2**0.5] * 4 + [1, 1], np.float32) / 256
_NOISE = 0.03  # the gradient of a flat patch, which must not be scaled up to that of an edge


def cells_in(pixels: int) -> int:
    return pixels // CELL - 1


def channels(pictures: Bytes, margin: int = 0, overall: float = 0.0) -> Channels:
    """`(pictures, CHANNELS, rows, columns)`, from 0 to 127, after repeating each picture's edges for `margin` pixels.

    `overall` is how far gradients are weighed against the whole picture's, rather than against those nearby.
    """
    count, height, width = pictures.shape
    rows, columns = cells_in(height + 2 * margin), cells_in(width + 2 * margin)
    cells = np.zeros((count, CHANNELS, rows * columns + _LANES), np.float32)
    planes = np.empty((count, CHANNELS, rows * columns), np.int8)
    _pool(np.ascontiguousarray(pictures), margin, rows, columns, cells)
    _normalise(cells, rows, columns, overall, planes)
    return planes.reshape(count, CHANNELS, rows, columns)


@exact_kernel
def _pool(pictures: Bytes, margin: int, rows: int, columns: int, cells: Floats) -> None:
    """Four rows of pixels finish one row of cells, in the first half of `strips`, and begin the next, in the second.

    Whole vectors are stored, so each row runs over into the room of the next.
    """
    count, height, width = pictures.shape
    line, stride = width + 2 * margin + 2 + 2 * _LANES, CELL * (columns + 1) + _SPAN
    tones, strips = scratch((CELL + 2) * line, np.float32), scratch(2 * CHANNELS * stride, np.float32)
    for index in range(count):
        for row in range(rows + 1):
            for j in range(CELL + 2):
                y = min(max(CELL * row + j - 1 - margin, 0), height - 1)
                _tone(pictures, index, y, margin + 1, tones, j * line)
            for x in range(0, CELL * (columns + 1), _LANES):
                _pool_down(tones, line, x, strips, stride)
            for channel in range(CHANNELS if row else 0):
                for i in range(0, columns, _LANES):
                    at, to = channel * stride + CELL * i, (index * CHANNELS + channel) * cells.shape[2]
                    first, last = load(strips, at, _SPAN), load(strips, at + CELL, _SPAN)
                    weighted = first * load(_RISING, 0, _SPAN) + last * load(_RISING, 2, _SPAN)
                    store(cells, to + (row - 1) * columns + i, paired_sums(paired_sums(weighted)) * _GAINS[channel])


@inlined
def _tone(pictures: Bytes, index: int, y: int, margin: int, tones: Floats, to: int) -> None:
    """The square roots of one row, with its ends repeated for `margin` pixels."""
    _, height, width = pictures.shape
    start = (index * height + y) * width
    first = np.sqrt(np.float32(pictures[index, y, 0]) + np.float32(2))
    last = np.sqrt(np.float32(pictures[index, y, width - 1]) + np.float32(2))
    for x in range(0, margin, _LANES):
        store(tones, to + x, filled(first, _LANES))
    if start + width + _LANES <= pictures.size:
        for x in range(0, width, _LANES):
            store(tones, to + margin + x, roots(converted(load(pictures, start + x, _LANES), np.float32) + 2))
    else:
        for x in range(width):
            tones[to + margin + x] = np.sqrt(np.float32(pictures[index, y, x]) + np.float32(2))
    for x in range(0, margin, _LANES):
        store(tones, to + margin + width + x, filled(last, _LANES))


@inlined
def _pool_down(tones: Floats, line: int, x: int, strips: Floats, stride: int) -> None:
    """A gradient is the sum of a vector along an axis and one along a diagonal. Each direction gets their lengths."""
    for diagonal in range(2):
        a = b = c = d = next_a = next_b = next_c = next_d = filled(np.float32(0), _LANES)
        for j in range(CELL):
            at = (j + 1) * line + x + 1
            p = load(tones, at + 1, _LANES) - load(tones, at - 1, _LANES)
            q = load(tones, at + line, _LANES) - load(tones, at - line, _LANES)
            if not diagonal:
                p, q = p - q, p + q
            plus_p, plus_q = where_less(p, 0, 0, p), where_less(q, 0, 0, q)
            minus_p, minus_q = plus_p - p, plus_q - q
            one, two = where_less(plus_p, plus_q, plus_p, plus_q), where_less(plus_q, minus_p, plus_q, minus_p)
            three, four = where_less(minus_p, minus_q, minus_p, minus_q), where_less(minus_q, plus_p, minus_q, plus_p)
            if j < CELL // 2:
                a, b, c, d = a + one, b + two, c + three, d + four
            else:
                next_a, next_b, next_c, next_d = next_a + one, next_b + two, next_c + three, next_d + four
        for quarter, (upper, lower) in enumerate(((a, next_a), (b, next_b), (c, next_c), (d, next_d))):
            _add(strips, (2 * quarter + diagonal) * stride + x, stride, upper, lower)
    upper = load(tones, line + x + 1, _LANES) + load(tones, 2 * line + x + 1, _LANES)
    lower = load(tones, 3 * line + x + 1, _LANES) + load(tones, 4 * line + x + 1, _LANES)
    _add(strips, _BRIGHTNESS * stride + x, stride, upper, lower)


@inlined
def _add(strips: Floats, at: int, stride: int, upper: Floats, lower: Floats) -> None:
    store(strips, at, load(strips, CHANNELS * stride + at, _LANES) + upper * 3 + lower)
    store(strips, CHANNELS * stride + at, upper + lower * 3)


@exact_kernel
def _normalise(cells: Floats, rows: int, columns: int, overall: float, planes: Channels) -> None:
    count, room, top = rows * columns, cells.shape[2], np.float32(LEVELS - 1)
    sums, nearby = scratch(rows * (columns + 2) + _LANES, np.float32), scratch(2 * room, np.float32)
    for index in range(len(cells)):
        first, whole = index * CHANNELS * room, 0.0
        for i in range(0, count, _LANES):
            strength = load(cells, first + i, _LANES)
            for way in range(1, _DIRECTIONS):
                strength = strength + load(cells, first + way * room + i, _LANES)
            store(cells, first + _STRENGTH * room + i, strength)
        for i in range(count if overall else 0):
            whole += cells[index, _STRENGTH, i]
        for half in range(2):
            _nearby(cells, first + (_STRENGTH + half) * room, rows, columns, sums, nearby, half * room)
        floor, local = np.float32(overall * whole / count + _NOISE), np.float32(1 - overall)
        for i in range(count):
            nearby[i] = scale = np.float32(1) / (local * nearby[i] + floor)
            brighter = cells[index, _BRIGHTNESS, i] - nearby[np.uint64(room + i)]
            contrast = np.float32(64) + np.float32(48) * brighter * scale
            cells[index, _BRIGHTNESS, i] = min(max(contrast, np.float32(0)), top)
        for i in range(0, count, _LANES):
            for way in range(_DIRECTIONS):
                at = first + way * room + i
                store(cells, at, roots(load(cells, at, _LANES) * load(nearby, i, _LANES)) * 100)
            at = first + _STRENGTH * room + i
            store(cells, at, roots(roots(load(cells, at, _LANES))) * 80)
        for channel in range(CHANNELS):
            for i in range(count):
                planes[index, channel, i] = np.int32(min(cells[index, channel, i], top))


@inlined
def _nearby(cells: Floats, first: int, rows: int, columns: int, sums: Floats, means: Floats, to: int) -> None:
    """The mean of each 3 x 3 cells of the plane that begins at `first`, with edges repeated."""
    for y in range(rows):
        at, start = first + y * columns, y * (columns + 2) + 1
        above, below = at - columns * (y > 0), at + columns * (y < rows - 1)
        for x in range(0, columns, _LANES):
            column = load(cells, above + x, _LANES) + load(cells, at + x, _LANES) + load(cells, below + x, _LANES)
            store(sums, start + x, column)
        sums[start - 1], sums[start + columns] = sums[start], sums[start + columns - 1]
    for y in range(rows):
        for x in range(0, columns, _LANES):
            at = y * (columns + 2) + x
            nine = load(sums, at, _LANES) + load(sums, at + 1, _LANES) + load(sums, at + 2, _LANES)
            store(means, to + y * columns + x, nine * (1 / 9))
