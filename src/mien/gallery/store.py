"""What a gallery needs of a database: three tables of numbered, checksummed blobs, and transactions."""

import secrets
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol, get_args

from mien.errors import GalleryError

FORMAT_VERSION = 2
WAIT_SECONDS = 120

Table = Literal["mien_header", "mien_members", "mien_blocks"]
TABLES: tuple[Table, ...] = get_args(Table)
MODEL, LAST_CHANGE = range(2)
"""The rows of `mien_header`. Every transaction that changes a member writes `LAST_CHANGE`."""


class DamageError(Exception):
    """The stored data is not what was written. A store reports it as a `GalleryError` that names the gallery."""

    def of(self, label: str) -> GalleryError:
        return GalleryError(f"{label}: the gallery is damaged ({self})")


class Cursor(Protocol):
    """The part of the DB-API that is used."""

    def execute(self, query: Any, /) -> Any: ...

    def executemany(self, query: Any, rows: Any, /) -> Any: ...


class Transaction:
    """Each row carries the random `stamp` of the transaction that wrote it, by which readers notice changes.

    Unlike a counter, a stamp also differs after a rollback, or after the database is restored from a backup.
    `marker` is the driver's placeholder for a value.
    """

    def __init__(self, cursor: Cursor, marker: str) -> None:
        self.cursor, self._marker = cursor, marker
        self.stamp = secrets.randbits(62) + 1

    def stamps(self, table: Table) -> dict[int, int]:
        return dict(self.cursor.execute(f"SELECT id, stamp FROM {table}").fetchall())

    def get(self, table: Table, ids: Sequence[int]) -> list[bytes]:
        """The content of each of these rows, which must exist."""
        if not ids:
            return []
        query = f"SELECT id, content FROM {table} WHERE id IN ({_listed(ids)})"
        rows = dict(self.cursor.execute(query).fetchall())
        return [unseal(rows.get(row), str(row)) for row in ids]

    def put(self, table: Table, rows: Mapping[int, bytes]) -> None:
        self.cursor.executemany(
            f"INSERT INTO {table} (id, stamp, content) VALUES ({', '.join([self._marker] * 3)}) "
            "ON CONFLICT (id) DO UPDATE SET stamp = excluded.stamp, content = excluded.content",
            [(row, self.stamp, _seal(content, str(row))) for row, content in rows.items()],
        )

    def delete(self, table: Table, ids: Sequence[int]) -> None:
        if ids:
            self.cursor.execute(f"DELETE FROM {table} WHERE id IN ({_listed(ids)})")

    def reset(self, model: bytes) -> None:
        """Make it a gallery of this model, without members."""
        for table in TABLES:
            self.cursor.execute(f"DELETE FROM {table}")
        self.put("mien_header", {MODEL: model, LAST_CHANGE: b""})


class Store(ABC):
    """One connection, for one thread at a time. `label` is what messages call it, and holds no password."""

    label: str

    @abstractmethod
    def reading(self) -> AbstractContextManager[Transaction]:
        """All that is read in the block comes from one state, which has every change committed before it."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Transaction]:
        """Writers take turns. When the block ends its changes are on the disk, or, if it raises, none is."""

    @abstractmethod
    def version(self, transaction: Transaction) -> int:
        """The format's version, or 0 if there is no gallery yet."""

    @abstractmethod
    def create(self, transaction: Transaction) -> None:
        """Make the empty tables."""

    @abstractmethod
    def close(self) -> None: ...

    def tidy(self) -> None:  # noqa: B027 (only a file needs it)
        """Clear away what a killed writer or an older format has left."""


def _listed(ids: Iterable[int]) -> str:
    return ", ".join(f"{row:d}" for row in ids)


def _seal(content: bytes, key: str) -> bytes:
    """Add a checksum, since SQLite keeps none. It also binds the content to its row's `key`."""
    return content + _checksum(content, key)


def unseal(sealed: object, key: object) -> bytes:
    if not (isinstance(sealed, bytes) and isinstance(key, str)):
        raise DamageError("a row is missing")
    if _checksum(content := sealed[:-4], key) != sealed[-4:]:
        raise DamageError("a checksum is wrong")
    return content


def _checksum(content: bytes, key: str) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4, "little")
