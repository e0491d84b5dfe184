"""A forked process has none of its parent's threads, and hangs if a library waits for them."""

import io
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import psutil
import pytest
from portraits import HOPPER, filmed, head
from threadpoolctl import threadpool_limits

import mien
from mien.descriptors.baselines.estimators import LE
from mien.descriptors.slbfle.estimator import SLBFLE
from mien.gp.classifier import GaussianProcessClassifier
from mien.images import load_image

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork"),
]

CLIP = filmed([head(HOPPER)] * 3)
IMAGES = np.random.default_rng(0).integers(0, 256, (4, 48, 48), np.uint8)
ROWS = np.random.default_rng(0).normal(size=(600, 2))


def forked(function):
    """`function()` in a forked process."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=lambda: writer.send(function()))
    child.start()
    try:
        assert reader.poll(30), "the forked process hangs"
        return reader.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.parametrize(
    "work",
    [
        lambda: mien.load().embed(CLIP).vector,
        lambda: LE(words=32, samples=2000).fit_transform(IMAGES),
        lambda: SLBFLE(bits=10, atoms=16, samples=5000, max_iter=2, joint=False).fit_transform(IMAGES),
        lambda: GaussianProcessClassifier(inducing=8, max_iter=2).fit(ROWS, ROWS[:, 0] > 0).predict_proba(ROWS),
    ],
    ids=["clip", "le", "two-stage", "gp"],
)
def test_a_child_repeats_what_its_parent_did_on_two_threads(work):
    expected = work()
    with ThreadPoolExecutor(1) as other:  # the child frees whatever this thread, still alive, keeps for itself
        other.submit(work).result()
        np.testing.assert_allclose(forked(work), expected, rtol=1e-5)


def test_an_error_keeps_no_decoder_threads():
    head(HOPPER).save(avif := io.BytesIO(), "AVIF")

    def threads_left():
        with pytest.raises(mien.ImageError, match="damaged") as _kept:
            load_image(avif.getvalue()[:-300] + bytes(300))
        return psutil.Process().num_threads()

    assert forked(threads_left) == 1


def test_verifying_starts_no_blas_threads(each_detector):
    """A fork stops OpenBLAS's threads, and any other thread that was using them then waits for ever."""
    model = mien.load(detector=each_detector)

    def threads_after():
        model.verify(HOPPER, head(HOPPER))
        return psutil.Process().num_threads()

    threads_after()
    with threadpool_limits(2, "blas"):
        assert forked(threads_after) == 1


def test_a_child_does_not_count_on_its_parents_opencv_threads():
    mien.load().embed(HOPPER)
    threads = cv2.getNumThreads()
    assert (forked(cv2.getNumThreads), cv2.getNumThreads()) == (1, threads)
