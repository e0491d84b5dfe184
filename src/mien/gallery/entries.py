"""What goes into a gallery, and what it says of its members."""

import hashlib
import os
import unicodedata
from dataclasses import asdict, dataclass
from io import BufferedReader
from typing import Any, Literal, NamedTuple, cast

from mien.errors import GalleryError, MienError
from mien.images import open_binary
from mien.model.template import Template
from mien.names import name_key, person_name

MAX_NAME = 200


class UnknownPersonError(GalleryError):
    """Nobody of this name is in the gallery."""


class UnknownTemplateError(GalleryError):
    """The member has no template with this id."""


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


Cause = Literal["someone_else", "another_member", "several_people", "too_many"]


@dataclass(frozen=True)
class Refusal:
    """A photo that was not stored under `name`. `reason` is a sentence. `member` is the other member whom it shows."""

    photo: str
    name: str
    cause: Cause
    reason: str
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.photo}: {self.reason}"


@dataclass(frozen=True)
class Enrolment:
    """`added` of the person's `templates` are new, and the `refused` photos were not stored.

    `warning` says all that the user should know, or is None. It has a line for each refusal, and one for
    any other problem.
    """

    name: str
    added: int
    templates: int
    warning: str | None
    refused: tuple[Refusal, ...] = ()

    @property
    def caution(self) -> str | None:
        """The `warning`, less the refusals."""
        return (self.warning or "").removeprefix("\n".join(map(str, self.refused))).strip() or None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"refused": [asdict(each) for each in self.refused]}


def checked_text(name: str) -> str:
    """`name` as it is, if it is worth looking for."""
    if not isinstance(name, str) or not name.strip():
        raise MienError(f"a name must be text of 1 to {MAX_NAME} characters, not {repr(name)[:40]}")
    if not name.isprintable() and any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name.strip()):
        raise MienError(f"the name {name[:MAX_NAME]!r} holds a control character, or is not valid Unicode")
    return name


def checked_name(name: str) -> str:
    """The spelling under which a new member called `name` is stored."""
    if len(spelling := person_name(checked_text(name))) > MAX_NAME or not name_key(spelling):
        raise MienError(f"a name must be text of 1 to {MAX_NAME} visible characters, not {repr(name)[:40]}")
    return spelling


def digest(photo: object) -> bytes | None:
    """Of a file's content, given its path or its bytes."""
    if not isinstance(photo, str | os.PathLike | bytes):
        return None
    with open_binary(photo, "image" if isinstance(photo, bytes) else os.fsdecode(photo)) as stream:
        return hashlib.file_digest(cast(BufferedReader, stream), "sha256").digest()[:16]
