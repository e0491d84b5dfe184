import cv2
from threadpoolctl import ThreadpoolController, threadpool_limits

from mien._internal.parallel import threaded


def counts(_=None):
    blas = ThreadpoolController().select(user_api="blas").info()
    return {cv2.getNumThreads(), *(library["num_threads"] for library in blas)}


def test_limits_last_until_the_last_of_overlapping_and_nested_maps_ends():
    original = cv2.getNumThreads()
    cv2.setNumThreads(2)
    try:
        with threadpool_limits(2, "blas"):
            before = counts()
            first, second = threaded(counts, range(2), 2), threaded(counts, range(2), 1)
            assert [next(first), next(second), *first, *second] == [{1}] * 4
            assert list(threaded(lambda _: [*threaded(counts, range(1), 2), counts()], range(2), 2)) == [[{1}] * 2] * 2
            assert counts() == before != {1}
    finally:
        cv2.setNumThreads(original)
