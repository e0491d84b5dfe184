"""The kernels that use `lanes.py`, beside plain Numba loops: `python benchmarks/machinery_lanes.py`.

The plain loops are written to vectorise, may reorder their sums, and are checked to give the same answers.
"""

import statistics
from functools import partial

import numba
import numpy as np
from timing import processor_seconds
from wire import portrait

from mien._internal.linear import Linear
from mien._internal.parallel import single_threaded
from mien.descriptors.hashing import Hasher, integer_filters
from mien.faces.channels import channels
from mien.faces.geometry import PlaneMap
from mien.faces.histograms import gradient_integral
from mien.faces.trees import STAGE, WINDOW
from mien.images import load_image
from mien.model.detectors import load_cascade

plain = numba.njit(fastmath=True, error_model="numpy")


@plain
def multiply(vectors, weights, scales, bias):
    result, rounded = np.empty((len(vectors), len(weights)), np.float32), np.empty(vectors.shape[1], np.int16)
    for row, vector in enumerate(vectors):
        largest = 0
        for bits in vector.view(np.int32):
            largest = max(largest, bits & 0x7FFFFFFF)
        unit = np.int32(largest).view(np.float32) / np.float32(2**11)
        for i in range(len(vector)):
            rounded[i] = np.int32(np.rint(vector[i] / unit))
        for output in range(len(weights)):
            total, line = np.int32(0), weights[output]
            for i in range(len(vector)):
                total = np.int32(total + np.int32(rounded[i]) * np.int32(line[i]))
            result[row, output] = total * unit * scales[output] + bias[output]
    return result


@plain
def hashed(padded, filters):
    (height, stride), size = padded.shape, filters.shape[1]
    pixels, count = padded.ravel().astype(np.int16), (height - size + 1) * stride
    codes, sums = np.zeros(count, np.uint16), np.empty(2048, np.int16)
    for start in range(0, count - size + 1, len(sums)):
        run, out = min(len(sums), count - size + 1 - start), codes[start:]
        for bit in range(len(filters)):
            sums[:] = 0
            for y in range(size):
                for x in range(size):
                    weight, seen = filters[bit, y, x], pixels[start + y * stride + x :]
                    for i in range(run):
                        sums[i] += weight * seen[i]
            for i in range(run):
                out[i] |= np.uint16(sums[i] >= 0) << bit
    return codes.reshape(-1, stride)[:, : stride - size + 1]


@plain
def gradients(image):
    height, width = image.shape
    integral, sums = np.zeros((height + 1, width + 1, 8), np.float32), np.empty(8, np.float32)
    shares, zero, root = np.zeros((8, width), np.float32), np.float32(0), np.float32(2**0.5)
    for y in range(1, height):
        above, row, below = image[y - 1], image[y], image[min(y + 1, height - 1)]
        inner = np.float32(y < height - 1)
        for x in range(1, width - 1):
            dx = inner * (np.float32(row[x + 1]) - np.float32(row[x - 1]))
            dy = inner * (np.float32(below[x]) - np.float32(above[x]))
            shares[0, x], shares[1, x] = max(dx - abs(dy), zero), max(-dx - abs(dy), zero)
            shares[2, x], shares[3, x] = max(dy - abs(dx), zero), max(-dy - abs(dx), zero)
            shares[4, x], shares[5, x] = root * max(min(dx, dy), zero), root * max(min(-dx, dy), zero)
            shares[6, x], shares[7, x] = root * max(min(dx, -dy), zero), root * max(min(-dx, -dy), zero)
        sums[:] = 0
        for x in range(width):
            for way in range(8):
                sums[way] += shares[way, x]
                integral[y + 1, x + 1, way] = integral[y, x + 1, way] + sums[way]
    return integral


@plain
def scanned(planes, features, limits, votes, floors):
    _, rows, columns = planes.shape
    values, passed = planes.ravel(), []
    nodes = (features // WINDOW**2 * rows + features // WINDOW % WINDOW) * columns + features % WINDOW
    for row in range(rows - WINDOW + 1):
        for column in range(columns - WINDOW + 1):
            at, score = row * columns + column, 0
            for stage in range(len(floors)):
                for tree in range(stage * STAGE, (stage + 1) * STAGE):
                    side = np.int64(values[np.uint64(at + nodes[tree, 0])] >= limits[tree, 0])
                    leaf = values[np.uint64(at + nodes[tree, 1 + side])] >= limits[tree, 1 + side]
                    score += votes[tree, 2 * side + leaf]
                if score < floors[stage]:
                    break
            else:
                passed.append(complex(column, row))
    return np.array(passed)


def jobs():
    """Each job's name and its two forms."""
    rng, photo, trees = np.random.default_rng(0), load_image(portrait(0, 250)).grey, load_cascade()[0].trees
    picture, filters = photo[:176, :104].copy(), integer_filters(rng.normal(size=(8, 7, 7)))
    padded, planes = np.pad(picture, 3, "edge"), channels(photo[None])[0]
    for name, rows, inputs, outputs in (
        ("The metric's projection", 1, 6688, 960),
        ("The detector's screen", 55, 640, 96),
    ):
        linear = Linear.quantise(rng.normal(size=(inputs, outputs)) / inputs**0.5, np.zeros(inputs))
        x, stored = (
            rng.normal(size=(rows, inputs)).astype(np.float32),
            (linear.weights[0], *linear.scales, *linear.bias),
        )
        yield name, partial(linear.apply, x), partial(multiply, x, *stored)
    hasher = Hasher.of(filters)
    yield "Binary codes", lambda: hasher.codes(picture[None])[0], lambda: hashed(padded, filters)
    # The total of each direction, in an order that is the same for both.
    ours, theirs = lambda: gradient_integral(picture)[0, -1, -8:], lambda: gradients(picture)[-1, -1]
    yield "Gradient histograms", lambda: np.sort(ours()), lambda: np.sort(theirs())
    stored = trees.features, trees.limits, trees.votes, trees.floors
    grid = PlaneMap(0j, 1 + 0j, 1j)
    yield "The detector's trees", lambda: trees.scan(planes, 1j, grid)[0][:, 1], lambda: scanned(planes, *stored)


def main():
    print("| Kernel | With lanes, µs | Plain, µs | Plain / lanes |\n|---|---|---|---|")
    with single_threaded():
        for name, *forms in jobs():
            np.testing.assert_allclose(*(form() for form in forms), rtol=1e-4, atol=0.01)
            turns = [[processor_seconds(statistics.median, form, repeats=20) for form in forms] for _ in range(5)]
            ours, theirs = 1e6 * np.median(turns, axis=0)
            print(f"| {name} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
