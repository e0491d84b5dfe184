"""A gallery's members, as one transaction sees and changes them."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mien._internal.arrays import Bools
from mien._internal.parallel import batches
from mien.errors import MienError
from mien.gallery.entries import MAX_NAME, Person, UnknownPersonError, checked_text
from mien.gallery.index import Index
from mien.gallery.records import Member, summary
from mien.gallery.store import Transaction
from mien.model.model import Model
from mien.model.template import Template, Templates
from mien.names import name_key, person_name

BATCH = 4096


class Nearest(NamedTuple):
    """Members' names and pooled templates, best first."""

    names: list[str]
    templates: Templates


class Members:
    """Changes are visible here at once, and reach the store in batches. End a transaction with `flush`."""

    def __init__(self, transaction: Transaction, model: Model, index: Index) -> None:
        self.transaction, self.model, self.index = transaction, model, index
        self._unwritten: dict[int, bytes] = {}

    def find(self, names: Sequence[str], among: Bools | None = None) -> dict[str, Member]:
        """The member whom each name stands for, if any. `among` tells which slots to look in."""
        alike: dict[str, dict[str, Member]] = {}
        slots = [slot for slot in self.index.slots_like(names) if among is None or among[slot : slot + 1].any()]
        for member in self.at(slots):
            alike.setdefault(name_key(member.name), {})[member.name] = member
        found = {}
        for name in names if alike else ():
            if spellings := alike.get(name_key(name)):
                found[name] = spellings[_meant(name, sorted(spellings))]
        return found

    def named(self, name: str) -> Member:
        return self.each_named([name])[0]

    def each_named(self, names: Sequence[str]) -> list[Member]:
        found = self.find([checked_text(name) for name in names])
        if unknown := [name for name in names if name not in found]:
            raise UnknownPersonError(f"nobody named {unknown[0][:MAX_NAME]!r} is enrolled")
        return [found[name] for name in names]

    def at(self, slots: Sequence[int]) -> Iterator[Member]:
        for part in batches(len(slots), BATCH):
            yield from map(Member.from_bytes, self._records(slots[part]), slots[part])

    def nearest(
        self, queries: Sequence[Template], count: int, shortlist: int, among: Bools | None = None
    ) -> list[Nearest]:
        """For each query, the `count` members most like it out of the codes' `shortlist`. Empty without members."""
        shortlists = [self.index.shortlist(query.vector, shortlist, among) for query in queries]
        if not (slots := list(set().union(*shortlists))):
            return []
        summaries = dict(zip(slots, map(summary, self._records(slots)), strict=True))
        slots.sort(key=summaries.__getitem__)  # by name, so that ties don't depend on the order of enrolment
        templates = Templates.from_bytes([summaries[slot][1] for slot in slots])
        rows = {slot: row for row, slot in enumerate(slots)}
        found, index = [], self.model.index_vectors(templates)
        for query, listed in zip(self.model.query_vectors(queries), shortlists, strict=True):
            near = np.sort([rows[slot] for slot in listed])
            best = near[np.argsort(-(index[near] @ query), kind="stable")[:count]]
            found.append(Nearest([summaries[slots[row]][0] for row in best.tolist()], templates.take(best)))
        return found

    def save(self, member: Member) -> None:
        slot = self.index.vacancy() if member.slot is None else member.slot
        self._unwritten[slot] = member.to_bytes()
        self.index.put(slot, Person(member.name, len(member.templates)), member.pooled.vector)
        if len(self._unwritten) >= BATCH:
            self.flush()

    def delete(self, members: Sequence[Member]) -> None:
        self.flush()
        slots = sorted({member.slot for member in members if member.slot is not None})
        self.transaction.delete("mien_members", slots)
        for slot in slots:
            self.index.clear(slot)

    def flush(self) -> None:
        if self._unwritten:
            self.transaction.put("mien_members", self._unwritten)
            self._unwritten = {}
        self.index.flush(self.transaction)

    def _records(self, slots: Sequence[int]) -> list[bytes]:
        stored = iter(self.transaction.get("mien_members", [slot for slot in slots if slot not in self._unwritten]))
        return [self._unwritten.get(slot) or next(stored) for slot in slots]


def _meant(name: str, spellings: Sequence[str]) -> str:
    """Format 1 let in names that look alike. Each is reached by its exact spelling."""
    for spelling in (unicodedata.normalize("NFC", name.strip()), person_name(name)):
        if spelling in spellings:
            return spelling
    if len(spellings) > 1:
        raise MienError(
            f"{name!r} could be any of {', '.join(map(ascii, spellings))}; spell one exactly, and rename it"
        )
    return spellings[0]
