"""Templates in bulk, as an `.npz` file that NumPy opens without pickle."""

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import tee
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from mien._internal.files import Kind, PathLike, check_output, writing
from mien.bulk.workers import LOCAL, Run, Summary, embed_each
from mien.errors import DataError
from mien.faces.quality import MEASURES
from mien.images.folders import find_photos
from mien.model.model import Model
from mien.model.template import Templates

FORMAT_VERSION = 1


def _is_templates_file(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"format_version.npy", "embedding.npy", "vectors.npy", "traits.npy"} <= set(archive.namelist())


_TEMPLATES = Kind("a file from `mien embed`", _is_templates_file)


def embed_files(
    model: Model, paths: PathLike | Iterable[PathLike], output: PathLike, run: Run = LOCAL, *, overwrite: bool = False
) -> Summary:
    """Embed these files, and the photos and clips in these folders. Writes nothing if none has a face."""
    output, roots = Path(output), [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if output.suffix.lower() != ".npz":
        raise DataError(f"{output}: the name of the output must end in .npz")
    check_output(output, _TEMPLATES, overwrite=overwrite)
    if not (total := sum(1 for _ in find_photos(roots))):
        raise DataError(f"{roots[0] if roots else 'the list'}: holds no photos")
    with ExitStack() as stack:

        def column(dtype: DTypeLike, *shape: int) -> _Column:
            return _Column(stack.enter_context(tempfile.TemporaryFile(dir=output.parent)), dtype, shape)

        found = {
            "paths": column(str),
            "vectors": column("i1", model.embedding.bounds[-1]),
            "traits": column("<f4", MEASURES),
            "boxes": column("<f4", 4),
            "faces": column("<i4"),
        }
        failed = {"failed": column(str), "errors": column(str)}
        photos, queue = tee(map(str, find_photos(roots)))
        for done, (outcome, path) in enumerate(zip(embed_each(model, queue, run), photos, strict=True), 1):
            if isinstance(outcome, str):
                run.on_error(outcome)
                _append(failed, path, outcome)
            else:
                box = outcome.face.box if outcome.face else [np.nan] * 4
                _append(found, path, outcome.vector, outcome.stored_quality, box, outcome.faces)
            run.progress("Embedding", done, total)
        if not found["paths"].rows:
            raise DataError(f"{output}: not written, because no photo gave a template")
        with writing(output, _TEMPLATES, overwrite=overwrite) as file, zipfile.ZipFile(file, "w") as archive:
            for name, value in (("format_version", FORMAT_VERSION), ("embedding", model.fingerprint)):
                with _member(archive, name) as stream:
                    np.save(stream, value)
            for name, spooled in (found | failed).items():
                with _member(archive, name) as stream:
                    spooled.save(stream)
    return Summary(found["paths"].rows, failed["failed"].rows)


def read_templates(path: PathLike) -> tuple[list[str], Templates]:
    """The paths in a file from `embed_files`, and the template of each."""
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as arrays:
            if (version := int(arrays["format_version"])) <= FORMAT_VERSION:
                return arrays["paths"].tolist(), Templates.from_stored(
                    arrays["vectors"], arrays["traits"], str(arrays["embedding"])
                )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: can't be read as a file from `mien embed` ({error})") from error
    raise DataError(f"{path}: has format version {version}, which needs a newer mien")


class _Column:
    """An array that grows on disk. Text waits as lines of JSON, until its longest row is known."""

    def __init__(self, spool: IO[bytes], dtype: DTypeLike, shape: tuple[int, ...]) -> None:
        self._spool, self._dtype, self._shape = spool, np.dtype(dtype), shape
        self.rows = 0

    def append(self, value: object) -> None:
        if isinstance(value, str):
            self._dtype = np.promote_types(self._dtype, f"U{len(value)}")
            self._spool.write(json.dumps(value).encode() + b"\n")
        else:
            self._spool.write(np.asarray(value, self._dtype).tobytes())
        self.rows += 1

    def save(self, stream: IO[bytes]) -> None:
        dtype = self._dtype if self._dtype.itemsize else np.dtype("U1")
        header = {"descr": dtype.str, "fortran_order": False, "shape": (self.rows, *self._shape)}
        np.lib.format.write_array_header_1_0(stream, header)
        self._spool.seek(0)
        if dtype.kind == "U":
            stream.writelines(np.array(json.loads(line), dtype).tobytes() for line in self._spool)
        else:
            shutil.copyfileobj(self._spool, stream)


def _append(columns: dict[str, _Column], *values: object) -> None:
    for column, value in zip(columns.values(), values, strict=True):
        column.append(value)


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    return archive.open(f"{name}.npy", "w", force_zip64=True)
