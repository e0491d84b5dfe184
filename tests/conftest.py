import os
from pathlib import Path

import pytest
from portraits import YUNET


@pytest.fixture(scope="session")
def data():
    """`data("orl")` is that folder under MIEN_DATA. Without it a test skips, or fails in CI."""
    root = Path(os.environ.get("MIEN_DATA", Path(__file__).parents[2] / "shared" / "data"))

    def find(name):
        if not (root / name).exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} in the folder MIEN_DATA")
        return root / name

    return find


@pytest.fixture(params=["cascade", "yunet"])
def each_detector(request, data):
    return data(YUNET) if request.param == "yunet" else "cascade"
