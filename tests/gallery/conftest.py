import os

import pytest
from postgres import INITDB, Postgres

import mien


@pytest.fixture(scope="session")
def postgres():
    if not INITDB:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's server programs")
    with Postgres() as server:
        yield server


def _location(request, path):
    return path if request.param == "sqlite" else request.getfixturevalue("postgres").database()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    return _location(request, tmp_path / "club ?#%.db")


@pytest.fixture(params=["sqlite", "postgres"])
def other_location(request, tmp_path):
    return _location(request, tmp_path / "other.db")


@pytest.fixture
def gallery(location):
    with mien.Gallery(location) as opened:
        yield opened
