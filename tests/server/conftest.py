import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

import mien
from mien.gallery.gallery import Gallery
from mien.server.app import create_app
from mien.server.listening import bind, make_server, url_of
from mien.server.settings import Settings


@contextmanager
def serving(source, **options):
    """A client of a real server on a free loopback port."""
    settings = Settings(**{"jobs": 2} | options)
    with bind("127.0.0.1", 0, settings) as listener:
        server = make_server(create_app(source, settings), settings)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        with httpx.Client(base_url=url_of(listener), trust_env=False, verify=False, timeout=60) as client:
            thread.start()
            try:
                client.get("/health").raise_for_status()
                yield client
            finally:
                server.should_exit = True
                thread.join(60)
                assert not thread.is_alive(), "the server does not stop"


@pytest.fixture(scope="session")
def model():
    return mien.load()


@pytest.fixture(scope="session")
def key():
    return "a-key-for-the-tests-only"


@pytest.fixture(scope="session")
def plain(model):
    with serving(model) as client:
        yield client


@pytest.fixture(scope="session")
def door_key():
    return "another-key-for-the-tests"


@pytest.fixture(scope="session")
def locked(served_gallery, key, door_key):
    """It shares the `gallery`."""
    with serving(served_gallery[0], api_key=key, door_key=door_key, hosts=("Door.example",)) as client:
        yield client


@pytest.fixture(scope="session")
def served_gallery(model, tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("served") / "club.db", model) as gallery, serving(gallery) as client:
        yield gallery, client


@pytest.fixture
def gallery(served_gallery):
    """Empty at the start of each test."""
    gallery, _ = served_gallery
    if names := [person.name for person in gallery.people()]:
        gallery.remove(*names)
    return gallery


@pytest.fixture
def club(served_gallery, gallery):
    return served_gallery[1]


@pytest.fixture
def serve(model):
    with ExitStack() as servers:
        yield lambda source=model, **options: servers.enter_context(serving(source, **options))
