"""Who may call the service, and how much it takes on."""

import ipaddress
from dataclasses import dataclass, field

from mien._internal.parallel import cores
from mien.errors import MienError
from mien.faces.finder import check_choice

MEGABYTE = 10**6
LEAST_KEY_LENGTH = 16
LEAST_DECODED = 250 * MEGABYTE  # what the search for faces may need, in a request with the most files


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Without an `api_key`, only this machine is served.

    door_key: a second key, which can verify and identify, but not list or change the gallery.
    hosts: the names, besides `localhost`, by which clients reach the service.
    max_upload: the bytes in one request.
    max_decoded: the memory, in bytes, that decoding one request's photos may take.
    max_failures: the failed checks of one name that are allowed in any `failure_window` of seconds; 0 for any number.
    max_waiting: the requests that may wait for one of the `jobs` threads.
    patience: the seconds for which a client may send nothing in the middle of a request.
    face: which of several faces to verify or identify, unless a request says. Enrolment refuses several.
    """

    api_key: str | None = field(default=None, repr=False)
    door_key: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()
    max_upload: int = 32 * MEGABYTE
    max_decoded: int = 580 * MEGABYTE
    max_failures: int = 5
    failure_window: float = 600.0
    max_waiting: int = 64
    patience: float = 10.0
    face: str = "largest"
    jobs: int | None = None

    def __post_init__(self) -> None:
        for kind, key in (("API", self.api_key), ("door", self.door_key)):
            if key is not None and not (len(key) >= LEAST_KEY_LENGTH and all("!" <= letter <= "~" for letter in key)):
                raise MienError(f"the {kind} key must be at least {LEAST_KEY_LENGTH} ASCII characters, with no spaces")
        if self.door_key is not None and self.api_key in (None, self.door_key):
            raise MienError("a door key needs an API key too, and the two must differ")
        for host in self.hosts:
            if not host.replace(".", "").replace("-", "").replace("_", "").isalnum() or not host.isascii():
                raise MienError(f"an allowed host is a plain name such as door.example.org, not {host!r}")
            self.check_address(host)
        if not all(value > 0 for value in (self.max_upload, self.patience, self.failure_window)):
            raise MienError("max_upload, patience and failure_window must be above 0")
        if min(self.max_waiting, self.max_failures) < 0 or self.max_decoded < LEAST_DECODED:
            raise MienError(f"max_waiting and max_failures must be at least 0, and max_decoded {LEAST_DECODED:,}")
        check_choice(self.face)
        cores(self.jobs)

    @property
    def memory(self) -> int:
        """The bytes that all requests may hold together, as uploads and as pixels."""
        return self.max_decoded + self.max_upload

    @property
    def upload_room(self) -> int:
        """The most of `memory` that uploads may fill. The rest lets the queue move."""
        return min(16 * self.max_upload, self.memory - self.max_decoded // 2)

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
