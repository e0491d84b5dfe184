"""Who may call the service, and how much it takes on."""

import ipaddress
from dataclasses import dataclass, field

from mien._internal.parallel import cores
from mien.errors import MienError
from mien.faces.finder import check_choice

MEGABYTE = 10**6
LEAST_KEY_LENGTH = 16


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Without an `api_key`, only this machine is served.

    hosts: the names, besides `localhost`, by which clients reach the service.
    max_upload: the bytes in one request. All requests together may hold 16 times as many.
    max_waiting: the requests that may wait for one of the `jobs` threads.
    patience: the seconds for which a client may send nothing in the middle of a request.
    face: which of several faces to verify or identify. Enrolment always refuses several.
    """

    api_key: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()
    max_upload: int = 32 * MEGABYTE
    max_waiting: int = 64
    patience: float = 10.0
    face: str = "largest"
    jobs: int | None = None

    def __post_init__(self) -> None:
        key = self.api_key
        if key is not None and not (len(key) >= LEAST_KEY_LENGTH and all("!" <= letter <= "~" for letter in key)):
            raise MienError(f"the API key must be at least {LEAST_KEY_LENGTH} ASCII characters, with no spaces")
        for host in self.hosts:
            if not host.replace(".", "").replace("-", "").replace("_", "").isalnum() or not host.isascii():
                raise MienError(f"an allowed host is a plain name such as door.example.org, not {host!r}")
            self.check_address(host)
        if not (self.max_upload > 0 and self.patience > 0 and self.max_waiting >= 0):
            raise MienError("the upload limit and patience must be above 0, and the waiting limit at least 0")
        check_choice(self.face)
        cores(self.jobs)

    def check_address(self, host: str) -> None:
        if self.api_key is None and not is_loopback(host):
            raise MienError(
                f"serving as {host!r} lets other machines in, so it needs an API key: "
                "set MIEN_API_KEY or give --api-key-file"
            )


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """The IP address that `host` spells, or None for a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address.is_loopback if address else host.lower() == "localhost"
