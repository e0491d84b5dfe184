import asyncio
import itertools
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from server.portraits import files, photo
from starlette.exceptions import HTTPException

from mien.cli import main
from mien.errors import MienError
from mien.server.app import create_app
from mien.server.attempts import Attempts
from mien.server.settings import Settings

PRIVATE = [("POST", path) for path in ("/verify", "/detect", "/enroll", "/identify", "/embed", "/preview", "/rename")]
PRIVATE += [("GET", "/people"), ("DELETE", "/people?name=x"), ("GET", "/metrics")]
PRIVATE += [("GET", "/templates?name=x"), ("DELETE", "/templates?name=x&id=1")]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:9", "[::1]:8000"])
def test_loopback_names_are_served(plain, host):
    assert plain.get("/health", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [{"Host": host} for host in ("other.example", "localhost.other.example", "x@localhost", "192.0.2.1", "", "[::1")]
    + [{"Origin": origin} for origin in ("https://other.example", "null", "http://127.0.0.1:1", "")]
    + [{"Sec-Fetch-Site": site} for site in ("cross-site", "same-site")],
    ids=str,
)
def test_other_hosts_and_origins_are_refused(club, headers):
    for method, path in [*PRIVATE, ("OPTIONS", "/verify")]:
        response = club.request(method, path, headers=headers)
        assert (response.status_code, response.json()["error"]) == (403, "forbidden")
        assert "access-control-allow-origin" not in response.headers


def test_other_sites_may_link_to_the_page_but_not_frame_it(plain):
    for _ in range(2):
        response = plain.get("/", headers={"Sec-Fetch-Site": "cross-site"})
        assert response.status_code == 200
        [policy] = response.headers.get_list("content-security-policy")
        assert "frame-ancestors 'none'" in policy and "default-src 'none'" in policy and "unsafe" not in policy


def test_everything_private_needs_the_key(locked, key):
    wrong = [{}, {"Authorization": key}, {"Authorization": f"Bearer {key}x"}, {"X-API-Key": key[:-1]}]
    for method, path in PRIVATE:
        for headers in [*wrong, {"X-API-Key": "ü".encode()}]:
            response = locked.request(method, path, headers=headers)
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    for headers in ({"Authorization": f"bearer {key}"}, {"X-API-Key": key}):
        assert locked.post("/detect", files=files(photo=photo("hopper")), headers=headers).status_code == 200


def test_the_door_key_verifies_and_identifies_but_learns_no_other_name(locked, gallery, door_key):
    gallery.enroll("Grace", photo("hopper"))
    gallery.enroll("Twin", photo("hopper", 1), force=True)
    gallery.enroll("Eileen", photo("collins"))
    door = {"X-API-Key": door_key}
    for method, path in PRIVATE:
        refused = path.startswith(("/enroll", "/rename", "/people", "/templates"))
        assert (locked.request(method, path, headers=door).status_code == 403) == refused
    for who, options in itertools.product(("hopper", "collins"), ({"top": 100}, {"face": "all"})):
        response = locked.post("/identify", files=files(photo=photo(who, 3)), data=options, headers=door)
        [answer] = response.json().get("faces", [response.json()])
        assert {name for name in ("Grace", "Twin", "Eileen") if name in response.text} == {answer["name"]} - {None}
    assert answer["name"] == "Eileen"


def test_failed_checks_of_a_name_are_limited_even_if_sent_at_once(club, gallery, model):
    def claim(name, who):
        return club.post("/verify", files=files(a=templates[who]), data={"name": name})

    templates = {who: model.embed(photo(who, 4)).to_bytes() for who in ("hopper", "collins")}
    gallery.enroll("O'Hopper", photo("hopper"))
    gallery.enroll("Eileen", photo("collins"))
    with ThreadPoolExecutor(12) as clients:
        assert {each.status_code for each in clients.map(claim, ["O'Hopper"] * 12, ["hopper"] * 12)} == {200}
        tries = clients.map(claim, ["O'Hopper", " O\u2019Hopper", "O'Hop\u200bper"] * 4, ["collins"] * 12)
        assert sorted(each.status_code for each in tries) == [200] * 5 + [429] * 7
    blocked = claim("O'Hopper", "hopper")
    assert blocked.json()["error"] == "too_many_attempts" and 0 < int(blocked.headers["retry-after"]) <= 600
    assert claim("Eileen", "collins").json()["verdict"] == "same"
    club.post("/enroll", files=files(photo=photo("hopper", 2)), data={"name": "O'Hopper"})
    assert claim("O'Hopper", "hopper").json()["verdict"] == "same"


def test_failures_are_forgotten_as_they_age():
    now = 0
    attempts = Attempts(2, 100, lambda: now)
    for now in (0, 60):  # noqa: B007 (the clock reads it)
        attempts.admit("Grace", failed=True)
    with pytest.raises(HTTPException) as refusal:
        attempts.admit("Grace")
    assert refusal.value.headers == {"Retry-After": "40"}
    now = 100
    attempts.admit("Grace")
    unlimited = Attempts(0, 100)
    for _ in range(10):
        unlimited.admit("Grace", failed=True)


def test_with_a_key_addresses_and_allowed_names_are_served(locked):
    for host, status in (("192.0.2.1:8000", 200), ("door.example", 200), ("other.example", 403)):
        assert locked.get("/health", headers={"Host": host, "Origin": f"https://{host}"}).status_code == status


def test_the_app_needs_a_key_off_loopback_however_it_is_run(model):
    async def status(address):  # in process: nothing is sent to the address
        async with httpx.AsyncClient(transport=transport) as client:
            return (await client.get(f"http://{address}/health", headers={"Host": "localhost"})).status_code

    transport = httpx.ASGITransport(create_app(model))
    assert [asyncio.run(status(address)) for address in ("127.0.0.1", "192.0.2.1")] == [200, 403]


@pytest.mark.parametrize(
    "options",
    [{"api_key": ""}, {"api_key": "short"}, {"door_key": "x" * 20}]
    + [{"api_key": "x" * 20} | more for more in ({"hosts": ("*",)}, {"door_key": ""}, {"door_key": "x" * 20})],
)
def test_unsafe_settings_are_refused(options):
    with pytest.raises(MienError):
        Settings(**options)


@pytest.mark.parametrize(
    "arguments", [["--host", "0.0.0.0"], ["--host", "::"], ["--host", ""], ["--allow-host", "door.example"]]
)
def test_the_command_stays_on_loopback_without_a_key(arguments, monkeypatch, capsys):
    monkeypatch.delenv("MIEN_API_KEY", raising=False)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    assert main(["serve", *arguments]) == 2
    assert "needs an API key" in capsys.readouterr().err


def test_the_command_reports_a_port_in_use(plain, capsys):
    assert main(["serve", "--port", str(plain.base_url.port)]) == 2
    assert "can't listen on 127.0.0.1" in capsys.readouterr().err


def test_the_command_serves_and_logs_nothing_about_anyone(tmp_path, key):
    (tmp_path / "key").write_text(f"{key}\n")
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--gallery", "club.db", "--api-key-file", "key"]
    environment = os.environ | {"MIEN_API_KEY": "the-file-takes-precedence"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=url, headers={"X-API-Key": key}, trust_env=False, timeout=60) as client:
                client.post("/enroll", files=files(photo=photo("hopper")), data={"name": "Grace"}).raise_for_status()
                client.delete("/people?name=Grace").raise_for_status()
                broken = {"Content-Type": "multipart/form-data; boundary=x"}
                assert client.post("/enroll", content=b"Grace", headers=broken).status_code == 400
                assert client.request("GRACE", "/people/Grace").status_code == 404
        finally:
            server.send_signal(signal.SIGINT)
        log = server.stdout.read().strip()
    assert [re.sub(r"^\S+ INFO | ms=\S+", "", line) for line in log.splitlines()] == [
        "method=POST path=/enroll status=200",
        "method=DELETE path=/people status=200",
        "method=POST path=/enroll status=400 error=malformed",
        "method=other path=other status=404 error=not_found",
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["club.db", "key"]
