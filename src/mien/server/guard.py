"""Refuse callers before reading what they send: other host names, other web pages, and those without the key."""

import hashlib
import hmac
import re
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.server.problems import Problem
from mien.server.settings import Settings, address_of, is_loopback

DOOR = "mien.door"
"""The key under which a request's scope tells that it came with the door key."""

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
)
_ON_EVERY_RESPONSE = [
    (b"content-security-policy", _POLICY),
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True)
class Guard:
    """ASGI middleware. The `public` paths hold nothing about anyone, and need no key.

    The door key opens only the paths `for_doors`.
    """

    app: ASGIApp
    settings: Settings
    public: Collection[str]
    for_doors: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *_ON_EVERY_RESPONSE]}
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, send_marked)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, key = Headers(scope=scope), self.settings.api_key
        host, public = headers.get("host", "").lower(), scope["path"] in self.public
        # `serve` won't listen on other addresses without a key, but the app may be run by other means.
        if key is None and not is_loopback((scope.get("server") or [""])[0]):
            return Problem(403, "without an API key, only this machine is served")
        if not self._known(host):
            return Problem(403, "the service does not answer to this host name; see --allow-host")
        # Browsers send no Origin with a plain GET, but do say which site made it.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not public
        if foreign or headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return Problem(403, "requests from other web origins are refused")
        if key is None or public or _same(offered := _offered(headers), key):
            return None
        if self.settings.door_key is None or not _same(offered, self.settings.door_key):
            return Problem(401, "the API key is missing or wrong; send it as `Authorization: Bearer KEY`")
        if scope["path"] not in self.for_doors:
            return Problem(403, "the door key can verify and identify, but not list or change the gallery", "door_key")
        scope[DOOR] = True
        return None

    def _known(self, host: str) -> bool:
        """A hostile page can point its own name at this machine. It can't do that with an IP address."""
        if not (match := _HOST.fullmatch(host)):
            return False
        name = match[1] or match[2]
        if is_loopback(name) or name in map(str.lower, self.settings.hosts):
            return True
        return self.settings.api_key is not None and address_of(name) is not None


def _offered(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")


def _same(offered: str, key: str) -> bool:
    """In constant time. Comparing digests hides the key's length too."""
    return hmac.compare_digest(hashlib.sha256(offered.encode()).digest(), hashlib.sha256(key.encode()).digest())
