import asyncio
import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from server.portraits import files, photo

from mien.cli import main
from mien.errors import MienError
from mien.server.app import create_app
from mien.server.settings import Settings

PRIVATE = [("POST", path) for path in ("/verify", "/detect", "/enroll", "/identify")]
PRIVATE += [("GET", "/people"), ("DELETE", "/people?name=x")]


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


def test_with_a_key_addresses_and_allowed_names_are_served(locked):
    for host, status in (("192.0.2.1:8000", 200), ("door.example", 200), ("other.example", 403)):
        assert locked.get("/health", headers={"Host": host, "Origin": f"https://{host}"}).status_code == status


def test_the_app_needs_a_key_off_loopback_however_it_is_run(model):
    async def status(address):  # in process: nothing is sent to the address
        async with httpx.AsyncClient(transport=transport) as client:
            return (await client.get(f"http://{address}/health", headers={"Host": "localhost"})).status_code

    transport = httpx.ASGITransport(create_app(model))
    assert [asyncio.run(status(address)) for address in ("127.0.0.1", "192.0.2.1")] == [200, 403]


@pytest.mark.parametrize("options", [{"api_key": ""}, {"api_key": "short"}, {"api_key": "x" * 20, "hosts": ("*",)}])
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
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stdout.read().strip() == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["club.db", "key"]
