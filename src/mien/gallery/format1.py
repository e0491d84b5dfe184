"""Read a gallery of format 1, in which each person and each template was a row of its own."""

from collections.abc import Iterator
from itertools import groupby
from sqlite3 import Cursor
from typing import cast

from mien.gallery import consistency
from mien.gallery.records import Member, Stored
from mien.gallery.store import DamageError, Transaction, unseal
from mien.model.model import Model
from mien.model.template import Template

_ROWS = """
    SELECT name, people.template, templates.rowid, source, templates.template
    FROM people LEFT JOIN templates ON person = id ORDER BY id
"""


def model_bytes(transaction: Transaction) -> bytes:
    row = transaction.cursor.execute("SELECT content FROM model").fetchone()
    if row is None or not isinstance(row[0], bytes):
        raise DamageError("its model is missing")
    return row[0]


def members(transaction: Transaction, model: Model) -> Iterator[Member]:
    """Everyone keeps their name as it was spelt, and every template.

    Format 1 stored photos that disagreed, and marked their pool as `mixed`, for which nobody passes. Such a member is
    pooled again, with the photos that clearly show someone else set aside.
    """
    rows = cast(Cursor, transaction.cursor).connection.execute(_ROWS)
    for (name, sealed), group in groupby(rows, lambda row: row[:2]):
        pooled = Template.from_bytes(unseal(sealed, name))
        ordered = sorted(row[2:] for row in group)
        stored = [Stored(Template.from_bytes(unseal(content, name)), source) for _, source, content in ordered]
        if pooled.mixed:
            yield Member.of(model, name, consistency.with_strangers_aside(model, stored))
        else:
            yield Member(name, pooled, tuple(stored))


def drop(transaction: Transaction) -> None:
    for table in ("model", "people", "templates", "blocks"):
        transaction.cursor.execute(f"DROP TABLE {table}")


def changes(transaction: Transaction) -> int:
    """A number that differs once another connection has changed the file."""
    return int(transaction.cursor.execute("PRAGMA data_version").fetchone()[0])
