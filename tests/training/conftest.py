import shutil

import pytest

import mien


@pytest.fixture(scope="session")
def subset(data, tmp_path_factory):
    """`subset("orl", range(4), 2)` is a new folder with 2 photos each of the first 4 people."""

    def make(collection, people, photos):
        root = tmp_path_factory.mktemp("people") / collection
        folders = sorted(path for path in data(collection).iterdir() if path.is_dir())
        for index in people:
            (root / f"person-{index}").mkdir(parents=True)
            for photo in sorted(folders[index].iterdir())[:photos]:
                shutil.copy(photo, root / f"person-{index}")
        return root

    return make


@pytest.fixture(scope="session")
def small(subset, tmp_path_factory):
    """The folder and the file of a model that knows six people, and so has much left to learn."""
    folder, path = subset("orl", range(6), 3), tmp_path_factory.mktemp("small") / "small.mien"
    mien.train(folder, path, terms="Staff only.")
    return folder, path
