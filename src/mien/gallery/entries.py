"""What goes into a gallery, and what it says of its members."""

import hashlib
import os
import unicodedata
from dataclasses import dataclass
from io import BufferedReader
from typing import Any, NamedTuple, cast

from mien.errors import GalleryError, MienError
from mien.images import open_binary
from mien.model.template import Template
from mien.names import person_name

MAX_NAME = 200


class UnknownPersonError(GalleryError):
    """Nobody of this name is in the gallery."""


class Entry(NamedTuple):
    """One template of one person. `source` is the `digest` of its photo, if that was a file."""

    name: str
    template: Template
    source: bytes | None = None


class Person(NamedTuple):
    name: str
    templates: int

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


@dataclass(frozen=True)
class Enrolment:
    """`added` of the person's `templates` are new. `warning` says what is wrong with their photos, or is None."""

    name: str
    added: int
    templates: int
    warning: str | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def checked_name(name: str) -> str:
    """The spelling under which `name` is stored."""
    if not isinstance(name, str) or not 0 < len(name := person_name(name)) <= MAX_NAME:
        raise MienError(f"a name must be text of 1 to {MAX_NAME} characters, not {repr(name)[:40]}")
    if not name.isprintable() and any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise MienError(f"the name {name!r} holds a control character, or is not valid Unicode")
    return name


def digest(photo: object) -> bytes | None:
    """Of a file's content, given its path or its bytes."""
    if not isinstance(photo, str | os.PathLike | bytes):
        return None
    with open_binary(photo, "image" if isinstance(photo, bytes) else os.fsdecode(photo)) as stream:
        return hashlib.file_digest(cast(BufferedReader, stream), "sha256").digest()[:16]
