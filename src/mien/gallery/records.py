"""A member, and the record that stores them: the name, the pooled template and each photo's template."""

import hashlib
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from mien.model.model import Model
from mien.model.template import Template

_HEAD = struct.Struct("<HI")  # the lengths of the name and of a template, which follow it
_ITEM = struct.Struct("<q?H")  # before a source and a template: `enrolled` or 0, `set_aside`, the source's length


@dataclass(frozen=True, eq=False)
class Stored:
    """One photo's template. `source` is the digest of its file. `enrolled` is in Unix time, if it is known.

    `set_aside` marks a template from format 1 that seems to show someone else. It is kept, but not pooled.
    """

    template: Template
    source: bytes | None = None
    enrolled: int | None = None
    set_aside: bool = False

    @property
    def id(self) -> str:
        """It comes from the template alone, so it is the same in every copy of the gallery."""
        return hashlib.sha256(self.template.vector.tobytes()).hexdigest()[:10]

    @property
    def marks(self) -> set[bytes]:
        """A photo is known by its file, even with another detector, and by its template, even from another file."""
        return {self.template.vector.tobytes(), *filter(None, [self.source])}


@dataclass(frozen=True, eq=False)
class Member:
    """`slot` is the number of their row, and their place in the index. It is None until they are saved."""

    name: str
    pooled: Template
    templates: tuple[Stored, ...]
    slot: int | None = None

    @classmethod
    def of(cls, model: Model, name: str, templates: Sequence[Stored], slot: int | None = None) -> Self:
        return cls(name, pool(model, [each for each in templates if not each.set_aside]), tuple(templates), slot)

    @property
    def labelled(self) -> dict[Stored, str]:
        """The templates, each with what messages call it."""
        return {each: f"template {each.id} of {self.name}" for each in self.templates}

    def to_bytes(self) -> bytes:
        name, pooled = self.name.encode(), self.pooled.to_bytes()
        parts = [_HEAD.pack(len(name), len(pooled)), name, pooled]
        for each in self.templates:
            source = each.source or b""
            parts += [_ITEM.pack(each.enrolled or 0, each.set_aside, len(source)), source, each.template.to_bytes()]
        return b"".join(parts)

    @classmethod
    def from_bytes(cls, record: bytes, slot: int) -> Self:
        name, pooled = summary(record)
        at, templates = _HEAD.size + len(name.encode()) + len(pooled), []
        while at < len(record):
            enrolled, set_aside, length = _ITEM.unpack_from(record, at)
            start = at + _ITEM.size + length
            source, template = record[at + _ITEM.size : start], record[start : (at := start + len(pooled))]
            templates.append(Stored(Template.from_bytes(template), source or None, enrolled or None, set_aside))
        return cls(name, Template.from_bytes(pooled), tuple(templates), slot)


def summary(record: bytes) -> tuple[str, bytes]:
    """The name and the pooled template's bytes, which is all that a search needs."""
    name_length, template_length = _HEAD.unpack_from(record)
    start = _HEAD.size + name_length
    return record[_HEAD.size : start].decode(), record[start : start + template_length]


def pool(model: Model, templates: Sequence[Stored]) -> Template:
    """It is never `mixed`, which would lock the member out: enrolment has decided that these show one person."""
    pooled = model.pool([each.template for each in templates])
    return replace(pooled, mixed=False) if pooled.mixed else pooled
