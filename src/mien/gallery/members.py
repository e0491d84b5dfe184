"""The rows of people and templates. Each function runs inside its caller's transaction."""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

import numpy as np

from mien.errors import MienError
from mien.gallery.database import seal, unseal
from mien.gallery.entries import Enrolment, Entry, checked_name
from mien.gallery.index import Index
from mien.model.model import MAX_POOLED, Model
from mien.model.template import Template, Templates


def slot_of(sql: Connection, name: str) -> int | None:
    row = sql.execute("SELECT id FROM people WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def pooled(sql: Connection, slots: Sequence[int]) -> tuple[list[str], Templates]:
    """The names, sorted, and one template for each."""
    query = "SELECT name, template FROM people WHERE id IN (SELECT value FROM json_each(?))"
    rows = sorted((name, unseal(sealed, name)) for name, sealed in sql.execute(query, (json.dumps(slots),)))
    return [name for name, _ in rows], Templates.from_bytes([content for _, content in rows])


def entries_of(sql: Connection, slot: int, name: str) -> list[Entry]:
    rows = sql.execute("SELECT template, source FROM templates WHERE person = ?", (slot,)).fetchall()
    return [Entry(name, Template.from_bytes(unseal(sealed, name)), source) for sealed, source in rows]


def add(sql: Connection, model: Model, index: Index, entries: Iterable[Entry]) -> list[Enrolment]:
    """Store the entries that are new, and pool each changed person's templates afresh."""
    offered: dict[str, list[Entry]] = {}
    for entry in entries:
        offered.setdefault(checked_name(entry.name), []).append(entry)
    vacancies = iter(index.vacancies(sql, len(offered)))
    enrolments, changed = [], {}
    for name, offers in offered.items():
        slot = slot_of(sql, name)
        slot, old = (next(vacancies), []) if slot is None else (slot, entries_of(sql, slot, name))
        new = _unseen(old, offers)
        if len(old) + len(new) > MAX_POOLED:
            raise MienError(f"{name}: a person can have at most {MAX_POOLED:,} templates")
        template = model.pool([entry.template for entry in old + new])
        if new:
            rows = [(slot, entry.source, seal(entry.template.to_bytes(), name)) for entry in new]
            sql.executemany("INSERT INTO templates VALUES (?, ?, ?)", rows)
            sql.execute("REPLACE INTO people VALUES (?, ?, ?)", (slot, name, seal(template.to_bytes(), name)))
            changed[slot] = template.vector
        enrolments.append(Enrolment(name, len(new), len(old) + len(new), _warning(name, template)))
    if changed:
        index.put(sql, list(changed), np.array(list(changed.values())))
    return enrolments


def delete(sql: Connection, index: Index, slots: Sequence[int]) -> None:
    sql.executemany("DELETE FROM templates WHERE person = ?", zip(slots))
    sql.executemany("DELETE FROM people WHERE id = ?", zip(slots))
    index.clear(sql, slots)


def _warning(name: str, pool: Template) -> str | None:
    if pool.mixed:
        return f"{name}'s photos seem to show different people, so nobody will pass as {name}; remove and enrol again"
    return pool.fault and f"{name} can't be recognised until a better photo is enrolled: the face {pool.fault}"


def _unseen(old: list[Entry], offers: list[Entry]) -> list[Entry]:
    """A photo is known by its file, even with another detector, and by its template, even from another file."""

    def marks(entry: Entry) -> set[bytes]:
        return {entry.template.vector.tobytes(), *filter(None, [entry.source])}

    seen, new = set().union(*map(marks, old)), []
    for entry in offers:
        if seen.isdisjoint(marks(entry)):
            seen |= marks(entry)
            new.append(entry)
    return new
