"""Viola and Jones's cascades, from OpenCV's files and by its rules, but on sixteen windows at once."""

import itertools
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes, Floats, Indices
from mien._internal.jit import kernel
from mien._internal.lanes import filled, floats, load, store, total, where_less

WINDOW = 20  # pixels
_SCALE_STEP, _LANES = 1.15, 16
_LEAST_DEVIATION = 10  # grey levels; flatter windows are passed over
# A node compares the weighted sum of up to three boxes with its threshold. Corners are places in a window, row by row.
_NODE = np.dtype([("corners", np.uint16, (3, 4)), ("weights", np.float32, 3), ("threshold", np.float32)])


@dataclass(frozen=True, eq=False)
class Haar:
    """Each tree has two `nodes`, and `votes` for their four outcomes. A stage ends before one of `ends`."""

    nodes: Array
    votes: Floats
    ends: Indices
    needs: Floats

    def search(self, grey: Bytes, least: int, most: int, neighbours: int) -> list[tuple[list[int], int]]:
        """Square boxes about `least` to `most` pixels wide, with their numbers of hits, which exceed `neighbours`."""
        hits = []
        for scale in (_SCALE_STEP**power for power in itertools.count()):
            size = round(WINDOW * scale)
            if size > min(most, *grey.shape):
                break
            if size >= least:
                shape = round(grey.shape[1] / scale), round(grey.shape[0] / scale)
                sums, squares = cv2.integral2(cv2.resize(grey, shape, interpolation=cv2.INTER_LINEAR_EXACT))
                places = _scan(sums, squares, 1 if scale >= 2 else 2, self.nodes, self.votes, self.ends, self.needs)
                hits += [[round(x * scale), round(y * scale), size, size] for x, y in places]
        boxes, counts = cv2.groupRectangles(hits, neighbours, 0.2)
        return list(zip(np.reshape(boxes, (-1, 4)).tolist(), np.ravel(counts).tolist(), strict=True))


@cache
def read_haar(name: str) -> Haar:
    """One of OpenCV's cascades of upright features, whose trees have one or two nodes."""
    root = ElementTree.parse(Path(cv2.__file__).parent / "data" / f"haarcascade_{name}.xml")

    def numbers(tag: str, width: int) -> Array:
        return np.array(" ".join("".join(each.itertext()) for each in root.iter(tag)).split(), float).reshape(-1, width)

    sizes = np.array([len(rects) for rects in root.iter("rects")])
    boxes = np.zeros((len(sizes), 3, 5))
    boxes[np.arange(3) < sizes[:, None]] = numbers("rects", 5)
    ends = np.cumsum([len(trees) for trees in root.iter("weakClassifiers")])
    # Left child, right child, feature and threshold. A child is a node's number, or minus a leaf's.
    trees = numbers("internalNodes", 4).reshape(ends[-1], -1, 4)[:, [0, -1]]
    first, second = trees[:, 0, :2, None], trees[:, 1, None, :2]
    leaves = -np.where(first > 0, second, first).reshape(-1, 4).astype(int)
    x, y, width, height, weights = np.moveaxis(boxes[trees[..., 2].astype(int).ravel()], 2, 0)
    nodes = np.empty(len(x), _NODE)
    corners = [(y + j * height) * (WINDOW + 1) + x + i * width for j in (0, 1) for i in (0, 1)]
    nodes["corners"], nodes["weights"], nodes["threshold"] = np.stack(corners, -1), weights, trees[..., 3].ravel()
    votes = np.take_along_axis(numbers("leafValues", 1).reshape(len(trees), -1), leaves, 1)
    return Haar(nodes, votes.astype(np.float32), ends, (numbers("stageThreshold", 1)[:, 0] - 1e-5).astype(np.float32))


@kernel
def _scan(
    sums: Array, squares: Array, step: int, nodes: Array, votes: Floats, ends: Indices, needs: Floats
) -> list[tuple[int, int]]:
    """The corners of the windows, `step` pixels apart, that pass every stage."""
    rows, columns = (sums.shape[0] - 1 - WINDOW) // step + 1, (sums.shape[1] - 1 - WINDOW) // step + 1
    # The sums are dealt into step x step planes, so that neighbouring windows read neighbouring values.
    stride = sums.shape[1] // step + 1
    plane = (sums.shape[0] // step + 1) * stride + _LANES
    dealt, offsets = np.zeros(step * step * plane, np.int32), np.empty((WINDOW + 1) ** 2, np.uint32)
    for y in range(sums.shape[0]):
        for phase in range(step):
            start = (y % step * step + phase) * plane + y // step * stride
            for i, x in enumerate(range(phase, sums.shape[1], step)):
                dealt[start + i] = sums[y, x]
                if max(x, y) <= WINDOW:
                    offsets[y * (WINDOW + 1) + x] = start + i
    norms, passed = np.zeros(rows * stride + _LANES, np.float32), np.zeros(rows * stride + _LANES, np.float32)
    inner = WINDOW - 2
    for row in range(rows):
        for column in range(columns):
            x, y = column * step + 1, row * step + 1
            light = np.int32(sums[y + inner, x + inner] - sums[y + inner, x] - sums[y, x + inner] + sums[y, x])
            energy = squares[y + inner, x + inner] - squares[y + inner, x] - squares[y, x + inner] + squares[y, x]
            norms[row * stride + column] = np.sqrt(max(inner**2 * energy - float(light) ** 2, 0.0))

    def box(at: int, corners: Array) -> Floats:
        upper = load(dealt, at + offsets[corners[0]], _LANES) - load(dealt, at + offsets[corners[1]], _LANES)
        lower = load(dealt, at + offsets[corners[2]], _LANES) - load(dealt, at + offsets[corners[3]], _LANES)
        return floats(upper - lower)  # type: ignore[no-any-return]

    def response(at: int, node: Array) -> Floats:
        corners, weights = node["corners"], node["weights"]
        value: Floats = box(at, corners[0]) * weights[0] + box(at, corners[1]) * weights[1]
        return value + box(at, corners[2]) * weights[2] if weights[2] else value

    zero = filled(np.float32(0), _LANES)
    for at in range(0, rows * stride, _LANES):
        norm = load(norms, at, _LANES)
        alive = where_less(zero + _LEAST_DEVIATION * inner**2, norm, 1, 0)
        stages = alive
        for stage in range(len(ends)):
            if not total(alive):
                break
            score = zero
            for tree in range(ends[stage - 1] if stage else 0, ends[stage]):
                first, second, vote = nodes[2 * tree], nodes[2 * tree + 1], votes[tree]
                value, limit = response(at, second), norm * second["threshold"]
                left, right = where_less(value, limit, vote[0], vote[1]), where_less(value, limit, vote[2], vote[3])
                score = score + where_less(response(at, first), norm * first["threshold"], left, right)
            alive = where_less(score, needs[stage], 0, alive)
            stages = stages + alive
        store(passed, at, stages)

    places = []
    for row in range(rows):
        column = 0
        while column < columns:
            if passed[row * stride + column] > len(ends):
                places.append((column * step, row * step))
            column += 2 if passed[row * stride + column] == 1 else 1  # failing the first stage rules out a neighbour
    return places
