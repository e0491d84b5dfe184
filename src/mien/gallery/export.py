"""Copy a whole gallery to a file or a database. The copy appears complete, or not at all."""

from contextlib import closing

from mien._internal.files import Kind, PathLike, writing
from mien._internal.parallel import batches
from mien.errors import GalleryError
from mien.gallery.location import file_of, known_version, open_store
from mien.gallery.sqlite import SQLiteStore
from mien.gallery.store import MODEL, TABLES, Store, Transaction

_COPY = Kind("an empty file", lambda path: False)  # an earlier copy can't be told from a gallery in use
_ROWS_AT_ONCE = 256


def export(source: Transaction, location: PathLike, *, overwrite: bool) -> str:
    """Returns what to call the copy in messages."""
    if path := file_of(location):
        with writing(path, _COPY, overwrite=overwrite) as stream, SQLiteStore.into(stream, path) as file:
            _copy(source, file, overwrite)
        return file.label
    with closing(open_store(location, create=True)) as store:
        _copy(source, store, overwrite)
    return store.label


def _copy(source: Transaction, store: Store, overwrite: bool) -> None:
    with store.writing() as target:
        if not known_version(store, target):
            store.create(target)
        elif not overwrite:
            raise GalleryError(f"{store.label}: already holds a gallery; import into it, or overwrite it")
        elif target.stamps("mien_header").get(MODEL) == source.stamps("mien_header")[MODEL]:
            raise GalleryError(f"{store.label}: is the gallery itself; export to another place")
        target.reset(b"")
        for table in TABLES:
            ids = sorted(source.stamps(table))
            for part in batches(len(ids), _ROWS_AT_ONCE):
                target.put(table, dict(zip(ids[part], source.get(table, ids[part]), strict=True)))
