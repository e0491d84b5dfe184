import http.client
import socket
import struct
import tempfile
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress

import pytest
from server.portraits import clip, encoded, files, photo, picture
from starlette.exceptions import HTTPException

from mien.errors import ImageError
from mien.images import load_image
from mien.model.model import Model
from mien.server.memory import Memory
from mien.video import sample_frames
from mien.video.containers import frames_within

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


def declaring(width, height, depth, colour_type):
    """A PNG's header, with no pixels behind it."""
    fields = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + fields + struct.pack(">I", zlib.crc32(fields)) + b"\0\0\0\0IDAT"


def test_too_many_pixels_are_refused_before_any_file_is_decoded(plain, monkeypatch):
    monkeypatch.setattr("mien.server.uploads.load_image", lambda *_: pytest.fail("it decoded"))
    response = plain.post("/verify", files=files(a=SMALL, b=[SMALL, declaring(13_800, 13_800, 16, 2)]))
    assert (response.status_code, response.json()["file"]["field"], response.json()["file"]["index"]) == (413, "b", 1)
    assert "over the limit of 580 MB" in response.json()["detail"]
    assert plain.post("/embed", files=files(photo=[declaring(13_800, 13_800, 8, 0)] * 32)).status_code == 413


def test_a_clip_is_refused_by_its_size_and_cannot_outgrow_it(plain):
    assert "larger than 4K" in plain.post("/embed", files=files(photo=clip("hopper", (6400, 3600)))).json()["detail"]
    with frames_within(100_000), pytest.raises(ImageError):
        list(sample_frames(clip("hopper")))


def test_large_photos_wait_in_a_lane_of_their_own(plain, monkeypatch):
    def load_slowly(content, name):
        if content == large:
            started.release()
            go.wait(30)
        return load_image(SMALL, name)

    large, started, go = declaring(13_800, 13_800, 8, 0), threading.Semaphore(0), threading.Event()
    monkeypatch.setattr("mien.server.uploads.load_image", load_slowly)
    with ThreadPoolExecutor(4) as clients:
        replies = [clients.submit(plain.post, "/detect", files=files(photo=large)) for _ in range(4)]
        try:
            assert started.acquire(timeout=30)
            assert [detect(plain).status_code for _ in range(3)] == [200] * 3
        finally:
            go.set()
        assert [reply.result().status_code for reply in replies] == [200] * 4
    assert "\nmien_reserved_bytes 0.0" in plain.get("/metrics").text


def test_memory_is_never_promised_twice():
    def hold(size):
        with memory.reserved(size, 30) as lower:
            peaks.append(memory.used)
            lower(size // 2)

    memory, peaks = Memory(100), []
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(hold, list(range(1, 101)) * 5))
    assert (len(peaks), max(peaks), memory.used) == (500, 100, 0)
    with memory.reserved(60), pytest.raises(HTTPException), memory.reserved(60):
        pass
