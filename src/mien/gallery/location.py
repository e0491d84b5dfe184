"""Where a gallery is: the path of a file, or the address of a PostgreSQL database."""

import os
import re
from pathlib import Path

from mien._internal.files import PathLike
from mien.errors import GalleryError
from mien.gallery.sqlite import SQLiteStore
from mien.gallery.store import FORMAT_VERSION, Store, Transaction

# Mistyped addresses too, which must not be taken for file names: messages would show their passwords.
_ADDRESS = re.compile(r"\s*[\w+]{2,}:[/\\]|.*\bpassword\s*=", re.IGNORECASE)


def file_of(location: PathLike) -> Path | None:
    """None for an address."""
    return None if _ADDRESS.match(os.fspath(location)) else Path(location)


def open_store(location: PathLike, *, create: bool) -> Store:
    """`create` is whether to make an empty file if there is none."""
    if path := file_of(location):
        return SQLiteStore.open(path, create=create)
    try:
        from mien.gallery.postgres import PostgresStore
    except ImportError as error:
        raise GalleryError("a gallery in PostgreSQL needs psycopg: pip install 'mien[postgres]'") from error
    return PostgresStore(os.fspath(location))


def known_version(store: Store, transaction: Transaction) -> int:
    if (version := store.version(transaction)) > FORMAT_VERSION:
        raise GalleryError(f"{store.label}: has format version {version}, which needs a newer mien")
    return version
