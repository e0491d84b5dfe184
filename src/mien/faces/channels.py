"""Aggregated channel features (Dollar et al. 2014): what the detector sees of a picture.

Each cell pools 8 x 8 pixels, weighted towards its middle, and cells lie `CELL` pixels apart. The channels are eight
gradient directions, the strength of all gradients, and the cell's brightness against its neighbours'. Gradients are of
the square root of the grey levels, and are divided by their strength nearby, so that exposure hardly matters.
"""

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Bytes, Floats
from mien._internal.jit import kernel
from mien._internal.lanes import load, store, where_less

Channels = NDArray[np.int8]

CELL, CHANNELS, LEVELS = 4, 10, 128
_DIRECTIONS, _STRENGTH, _BRIGHTNESS = 8, 8, 9
_COSINES, _SINES = (part(np.arange(_DIRECTIONS) * np.pi / 4).astype(np.float32) for part in (np.cos, np.sin))
_LANES = 16
_NOISE = 0.03  # the gradient of a flat patch, which must not be scaled up to that of an edge


def cells_in(pixels: int) -> int:
    return pixels // CELL - 1


def channels(pictures: Bytes, margin: int = 0, overall: float = 0.0) -> Channels:
    """`(pictures, CHANNELS, rows, columns)`, from 0 to 127, after repeating each picture's edges for `margin` pixels.

    `overall` is how far gradients are weighed against the whole picture's, rather than against those nearby.
    """
    rows, columns = (cells_in(side + 2 * margin) for side in pictures.shape[1:])
    planes = np.empty((len(pictures), CHANNELS, rows, columns), np.int8)
    _channels(np.ascontiguousarray(pictures), margin, np.float32(overall), planes)
    return planes


@kernel
def _channels(pictures: Bytes, margin: int, overall: np.float32, planes: Channels) -> None:
    rows, columns = planes.shape[2:]
    width = CELL * (columns + 1)
    tones = np.zeros((CELL + 2, width + 2 + _LANES), np.float32)
    strips = np.zeros((2, CHANNELS, width + _LANES), np.float32)
    cells = np.zeros((CHANNELS, rows, columns), np.float32)
    for index in range(len(pictures)):
        for row in range(rows + 1):
            for j in range(CELL + 2):
                y = min(max(CELL * row + j - 1 - margin, 0), pictures.shape[1] - 1)
                _tone(pictures[index, y], margin + 1, tones[j])
            _pool_down(tones, width, strips)
            if row:
                _pool_across(strips, cells, row - 1)
        _normalise(cells, overall, planes[index])


@kernel
def _tone(greys: Bytes, margin: int, tones: Floats) -> None:
    count = min(len(greys), len(tones) - margin)
    inner, after = tones[margin:], tones[margin + count :]
    for x in range(count):
        inner[x] = np.sqrt(np.float32(greys[x]) + np.float32(2))
    first, last = inner[0], inner[count - 1]
    for x in range(margin):
        tones[x] = first
    for x in range(len(after)):
        after[x] = last


@kernel
def _pool_down(tones: Floats, width: int, strips: Floats) -> None:
    """Four rows of pixels finish one row of cells, in `strips[0]`, and begin the next, in `strips[1]`."""
    line, stride = tones.shape[1], strips.shape[2]

    def gradient(at: int) -> tuple[Floats, Floats]:
        across = load(tones, at + 1, _LANES) - load(tones, at - 1, _LANES)
        return across, load(tones, at + line, _LANES) - load(tones, at - line, _LANES)

    def share(gradient: tuple[Floats, Floats], direction: int) -> Floats:
        """A gradient is the sum of two vectors in the nearest two of the eight directions. This is one's length."""
        cosine, sine = _COSINES[direction], _SINES[direction]
        one = gradient[0] * (cosine + sine) + gradient[1] * (sine - cosine)
        other = gradient[0] * (cosine - sine) + gradient[1] * (sine + cosine)
        least = where_less(one, other, one, other)
        return where_less(least, 0, 0, least)  # type: ignore[no-any-return]

    def add(at: int, upper: Floats, lower: Floats) -> None:
        store(strips, at, load(strips, CHANNELS * stride + at, _LANES) + upper * 3 + lower)
        store(strips, CHANNELS * stride + at, upper + lower * 3)

    for x in range(0, width, _LANES):
        p, q, r, s = line + x + 1, 2 * line + x + 1, 3 * line + x + 1, 4 * line + x + 1
        a, b, c, d = gradient(p), gradient(q), gradient(r), gradient(s)
        for way in range(_DIRECTIONS):
            add(way * stride + x, share(a, way) + share(b, way), share(c, way) + share(d, way))
        upper, lower = load(tones, p, _LANES) + load(tones, q, _LANES), load(tones, r, _LANES) + load(tones, s, _LANES)
        add(_BRIGHTNESS * stride + x, upper, lower)


@kernel
def _pool_across(strips: Floats, cells: Floats, row: int) -> None:
    for channel in range(CHANNELS):
        if channel != _STRENGTH:
            strip, out = strips[0, channel], cells[channel, row]
            for i in range(len(out)):
                outer = strip[4 * i] + strip[4 * i + 1] + strip[4 * i + 6] + strip[4 * i + 7]
                inner = strip[4 * i + 2] + strip[4 * i + 3] + strip[4 * i + 4] + strip[4 * i + 5]
                out[i] = (outer + np.float32(3) * inner) * np.float32(1 / 256)


@kernel
def _nearby(plane: Floats) -> Floats:
    """The mean of each 3 x 3 cells, with edges repeated, row after row."""
    rows, columns = plane.shape
    sums, means = np.empty(columns + 2, np.float32), np.empty((rows, columns), np.float32)
    for y in range(rows):
        above, row, below, out = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, rows - 1)], means[y]
        for x in range(columns):
            sums[x + 1] = above[x] + row[x] + below[x]
        sums[0], sums[columns + 1] = sums[1], sums[columns]
        for x in range(columns):
            out[x] = (sums[x] + sums[x + 1] + sums[x + 2]) * np.float32(1 / 9)
    return means.reshape(-1)


@kernel
def _normalise(cells: Floats, overall: np.float32, planes: Channels) -> None:
    values, out = cells.reshape(CHANNELS, -1), planes.reshape(CHANNELS, -1)
    count, strength, top = values.shape[1], values[_STRENGTH], np.float32(LEVELS - 1)
    whole = np.float32(0)
    for i in range(count):
        strength[i] = 0
    for way in range(_DIRECTIONS):
        for i in range(count):
            strength[i] += values[way, i]
            whole += values[way, i]
    scales, around = _nearby(cells[_STRENGTH]), _nearby(cells[_BRIGHTNESS])
    floor = np.float32(overall * whole / count + _NOISE)
    for i in range(count):
        scales[i] = np.float32(1) / ((np.float32(1) - overall) * scales[i] + floor)
    for way in range(_DIRECTIONS):
        for i in range(count):
            out[way, i] = np.int32(min(np.float32(100) * np.sqrt(values[way, i] * scales[i]), top))
    for i in range(count):
        out[_STRENGTH, i] = np.int32(min(np.float32(80) * np.sqrt(np.sqrt(strength[i])), top))
    for i in range(count):
        contrast = np.float32(64) + np.float32(48) * (values[_BRIGHTNESS, i] - around[i]) * scales[i]
        out[_BRIGHTNESS, i] = np.int32(min(max(contrast, np.float32(0)), top))
