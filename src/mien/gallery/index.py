"""The search codes of a gallery: kept in its file in blocks, and mirrored in memory a changed block at a time."""

from collections.abc import Sequence
from sqlite3 import Connection, DatabaseError

import numpy as np

from mien._internal.arrays import Array
from mien.gallery.codes import BLOCK, EMPTY, SLOTS, Coder, empty_blocks
from mien.gallery.database import seal, unseal
from mien.model.template import Vectors

_LEAST_SHORTLIST = 500
_SHORTLIST_SHARE = 400  # one member in this many


class Index:
    """Call each method inside a transaction. Only `refresh` changes the mirror, so a rollback can't mislead it."""

    def __init__(self, coder: Coder) -> None:
        self._coder = coder
        self._room = self._blocks = empty_blocks(0)
        self._revision = 0
        self.members = 0

    def refresh(self, sql: Connection) -> None:
        revision = _revision(sql)
        if revision == self._revision:
            return
        count = sql.execute("SELECT coalesce(max(id) + 1, 0) FROM blocks").fetchone()[0]
        if count != sql.execute("SELECT count(*) FROM blocks").fetchone()[0]:
            raise DatabaseError("part of its index is missing")
        if count > len(self._room):
            self._room = np.zeros(2 * count, BLOCK)  # the spare half takes no memory until it is used
            self._room[: len(self._blocks)] = self._blocks
        self._blocks = self._room[:count]
        for block, codes in sql.execute("SELECT id, codes FROM blocks WHERE revision > ?", (self._revision,)):
            self._blocks[block : block + 1] = np.frombuffer(unseal(codes), BLOCK)
        self.members = int(np.count_nonzero(self._blocks["own"] != EMPTY))
        self._revision = revision

    def shortlist(self, query: Vectors, least: int) -> list[int]:
        """The slots that the codes put nearest. Ties are all kept, so that the order of the slots doesn't matter."""
        size = max(_LEAST_SHORTLIST, 2 * least, self.members // _SHORTLIST_SHARE)
        if self.members <= size:
            chosen = self._blocks["own"] != EMPTY
        else:
            scores = self._coder.estimate(query, self._blocks)
            chosen = scores >= np.partition(scores, -size)[-size]
        slots: list[int] = np.flatnonzero(chosen).tolist()
        return slots

    def vacancies(self, sql: Connection, count: int) -> list[int]:
        """`count` slots for new people: those that others have left, then new ones."""
        slots: list[int] = []
        for (block,) in sql.execute("SELECT id FROM blocks WHERE free > 0 ORDER BY id LIMIT ?", (count,)).fetchall():
            slots += (block * SLOTS + np.flatnonzero(_read(sql, block)["own"] == EMPTY)).tolist()
        end = sql.execute("SELECT coalesce(max(id) + 1, 0) FROM blocks").fetchone()[0] * SLOTS
        return [*slots, *range(end, end + count)][:count]

    def put(self, sql: Connection, slots: Sequence[int], vectors: Vectors) -> None:
        _write(sql, slots, *self._coder.encode(vectors))

    def clear(self, sql: Connection, slots: Sequence[int]) -> None:
        nothing = np.zeros((len(slots), 1), np.uint8)
        _write(sql, slots, nothing, nothing, np.full(len(slots), EMPTY))


def _revision(sql: Connection) -> int:
    return int(sql.execute("SELECT coalesce(max(revision), 0) FROM blocks").fetchone()[0])


def _read(sql: Connection, block: int) -> Array:
    row = sql.execute("SELECT codes FROM blocks WHERE id = ?", (block,)).fetchone()
    return np.frombuffer(unseal(row[0]), BLOCK).copy() if row else empty_blocks(1)


def _write(sql: Connection, slots: Sequence[int], signs: Array, scales: Array, own: Array) -> None:
    revision = _revision(sql) + 1
    blocks, places = np.divmod(slots, SLOTS)
    for block in np.unique(blocks).tolist():
        codes, rows = _read(sql, block), blocks == block
        for field, values in (("signs", signs), ("scales", scales), ("own", own)):
            codes[field][0][..., places[rows]] = values[rows].T
        free = int(np.count_nonzero(codes["own"] == EMPTY))
        sql.execute("REPLACE INTO blocks VALUES (?, ?, ?, ?)", (block, revision, free, seal(codes.tobytes())))
