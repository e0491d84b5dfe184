"""Time SLBFLE and its baselines on one thread: `python benchmarks/slbfle.py`."""

from functools import partial

import cv2
import numpy as np
from skimage import data
from skimage.feature import local_binary_pattern
from threadpoolctl import threadpool_limits
from timing import Row, processor_seconds

from mien.descriptors.baselines.estimators import Baseline
from mien.descriptors.estimator import as_aligned
from mien.descriptors.slbfle.estimator import SLBFLE
from mien.faces.aligned import Aligned
from mien.metrics.ddml_training import learn_ddml
from mien.metrics.projections import Normalise

seconds = partial(processor_seconds, min)


def portraits(count):
    """128x128 cuts around the face in scikit-image's public-domain portrait."""
    grey = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2GRAY)
    corners = np.random.default_rng(0).integers((30, 130), (90, 190), (count, 2))
    return np.array([grey[y : y + 128, x : x + 128] for y, x in corners])


def run():
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        return list(measure())


def measure():
    images, rng = portraits(200), np.random.default_rng(0)
    face = as_aligned(images[:1])
    encoder = SLBFLE(3, mirror=False).fit(images).descriptor_
    ours = seconds(encoder.describe, face, repeats=50)
    theirs = seconds(local_binary_pattern, images[0], 8, 3, repeats=50)
    yield Row("SLBFLE R=3: encode 128x128", 1e3 * ours, "ms")
    yield Row("scikit-image local_binary_pattern, P=8", 1e3 * theirs, "ms")
    yield Row("SLBFLE R=3: speed over local_binary_pattern", theirs / ours, "x")
    yield Row("SLBFLE R=3: learn from 1,000,000 vectors", seconds(SLBFLE(3, samples=10**6).fit, images), "s")

    face = Aligned(images[:1], rng.uniform(24, 104, (1, 68, 2)).astype(np.float32))
    for estimator in [SLBFLE(3), *(kind() for kind in Baseline.__subclasses__())]:
        cost = seconds(estimator.fit(images).descriptor_.describe, face, repeats=20)
        yield Row(f"{type(estimator).__name__}: describe a face and its mirror image", 1e3 * cost, "ms")

    vectors = Normalise().apply(rng.standard_normal((7000, 500), np.float32))
    pairs, same = rng.integers(7000, size=(5400, 2)), np.arange(5400) < 2700
    yield Row("DDML: learn from 5,400 pairs", seconds(learn_ddml, vectors, pairs, same), "s")


def main():
    for name, value, unit in run():
        print(f"{name:<56}{value:8.2f} {unit}")


if __name__ == "__main__":
    main()
