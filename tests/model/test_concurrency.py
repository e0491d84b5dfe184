import gc
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from portraits import COLLINS, HOPPER, head, retaken

import mien

PHOTOS = [retaken(path, take) for path in (HOPPER, COLLINS) for take in range(2)]


@pytest.fixture
def model(each_detector):
    return mien.load(detector=each_detector)


def as_bytes(templates):
    return [template.to_bytes() for template in templates]


def test_threads_agree(model):
    with ThreadPoolExecutor(6) as pool:
        assert as_bytes(pool.map(model.embed, PHOTOS * 6)) == as_bytes(map(model.embed, PHOTOS)) * 6


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_processes_agree_after_the_parent_has_used_the_model(model, method):
    expected = as_bytes(map(model.embed, PHOTOS))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert as_bytes(pool.map_async(model.embed, PHOTOS, len(PHOTOS)).get(timeout=90)) == expected


def test_models_results_and_errors_pickle(model):
    result = model.verify(*PHOTOS[1:3])
    copy, copied, error = pickle.loads(pickle.dumps((model, result, mien.NoFaceError("a.jpg: no face found"))))
    assert copy.verify(*PHOTOS[1:3]) == result == copied
    assert (type(error), str(error)) == (mien.NoFaceError, "a.jpg: no face found")


def test_memory_is_flat(model):
    photos = [head(HOPPER, side) for side in range(150, 210)]

    def used_after(some):
        for photo in some:
            template = model.embed(photo)
            model.compare(template, template)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], psutil.Process().memory_info().rss

    used_after(photos[::6])
    tracemalloc.start()
    try:
        before, after = used_after(photos[:5]), used_after(photos)
    finally:
        tracemalloc.stop()
    assert after[0] - before[0] < 500 * len(photos)  # less than a template a call
    assert after[1] - before[1] < 10e6
