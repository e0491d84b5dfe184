import http.client
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress

import pytest
from server.portraits import encoded, files, photo, picture

from mien.model.model import Model

SMALL = encoded(picture("hopper").reduce(4))


@pytest.fixture
def begin():
    """Start an upload of `length` bytes, and send only `sent` of them."""
    with ExitStack() as sockets:

        def begin(client, length, sent=0):
            connection = sockets.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port), 30))
            head = f"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
            connection.sendall(head.encode() + bytes(sent))
            return connection

        yield begin


def status(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status


def detect(client):
    return client.post("/detect", files=files(photo=SMALL))


def test_size_is_limited_however_it_is_sent(serve, begin):
    client = serve(max_upload=50_000)
    assert status(begin(client, 10**12)) == 413
    for content in (bytes(3_000_000), (bytes(1000) for _ in range(51))):
        response = client.post("/detect", content=content)
        assert (response.status_code, response.json()["error"]) == (413, "too_large")
    form = client.build_request("POST", "/detect", files=files(photo=SMALL))
    chunked = client.post(
        "/detect", content=iter([form.read()]), headers={"Content-Type": form.headers["Content-Type"]}
    )
    assert len(chunked.json()["faces"]) == 1


def test_large_uploads_never_reach_the_disk(plain, monkeypatch):
    spooled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda file: spooled.append(file))
    response = plain.post("/detect", files=files(photo=photo("hopper") + bytes(5_000_000)))
    assert (len(response.json()["faces"]), spooled) == (1, [])


def test_overload_is_shed_but_not_at_32_clients(plain, monkeypatch):
    go = threading.Event()
    monkeypatch.setattr(Model, "detect", lambda *_: go.wait(30) and [])
    with ThreadPoolExecutor(70) as clients:
        replies = as_completed([clients.submit(detect, plain) for _ in range(70)])
        try:
            shed = [next(replies).result() for _ in range(70 - 64 - 2)]
            assert plain.get("/health").status_code == 200
        finally:
            go.set()
        assert {(each.status_code, each.headers["retry-after"]) for each in shed} == {(503, "1")}
        assert [reply.result().status_code for reply in replies] == [200] * 66
    assert detect(plain).status_code == 200


def test_stalled_uploads_hold_no_place_and_give_up_their_memory(serve, begin):
    client = serve(max_upload=50_000, max_waiting=0, jobs=1, patience=30)
    stalled = [begin(client, 50_000, 49_999) for _ in range(40)]
    client.get("/health")
    assert [detect(client).status_code for _ in range(3)] == [200] * 3
    assert status(stalled[0]) == 503
    for connection in stalled:
        connection.close()
    assert detect(client).status_code == 200


def test_slow_clients_are_cut_off(serve, begin):
    client = serve(patience=0.3)
    stalled, dripping = begin(client, 1000, 10), begin(client, 10**6)
    with socket.create_connection(("127.0.0.1", client.base_url.port), 30) as headless:
        headless.sendall(b"POST /detect HTT")
        dripping.settimeout(0.05)
        for _ in range(200):
            with suppress(TimeoutError):
                dripping.recv(1, socket.MSG_PEEK)
                break
            dripping.sendall(b"x")
        assert (status(dripping), status(stalled), headless.recv(1)) == (408, 408, b"")
