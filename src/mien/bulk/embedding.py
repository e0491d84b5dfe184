"""Templates in bulk, as an `.npz` file that NumPy opens without pickle."""

import json
import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from mien._internal.arrays import Doubles, Floats, Indices
from mien._internal.files import Kind, PathLike, check_output, writing
from mien.bulk.sightings import Files, Sighting, sight_each
from mien.bulk.workers import LOCAL, Run, Summary
from mien.errors import DataError
from mien.faces.quality import MEASURES
from mien.model.model import Model
from mien.model.template import Templates

FORMAT_VERSION = 1


def _is_templates_file(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"format_version.npy", "embedding.npy", "vectors.npy", "traits.npy"} <= set(archive.namelist())


_TEMPLATES = Kind("a file from `mien embed`", _is_templates_file)


def embed_files(
    model: Model,
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    run: Run = LOCAL,
    *,
    face: str | None = None,
    overwrite: bool = False,
) -> Summary:
    """Embed these files, and the photos and clips in these folders. Writes nothing if none has a face.

    With `face="all"` there is a row for each face of a photo, and for each appearance in a clip.
    """
    output = Path(output)
    if output.suffix.lower() != ".npz":
        raise DataError(f"{output}: the name of the output must end in .npz")
    check_output(output, _TEMPLATES, overwrite=overwrite)
    files = Files(paths)
    with ExitStack() as stack:

        def column(dtype: DTypeLike, *shape: int) -> _Column:
            return _Column(stack.enter_context(tempfile.TemporaryFile(dir=output.parent)), dtype, shape)

        found = {
            "paths": column(str),
            "vectors": column("i1", model.embedding.bounds[-1]),
            "traits": column("<f4", MEASURES),
            "boxes": column("<f4", 4),
            "faces": column("<i4"),
            "times": column("<f8", 3),
        }
        failed = {"failed": column(str), "errors": column(str)}
        for path, outcome in sight_each(model, files, run, face, faceless_fails=True):
            if isinstance(outcome, str):
                _append(failed, path, outcome)
                continue
            for each in outcome:
                template, box = each.template, each.box or [np.nan] * 4
                times = [np.nan if time is None else time for time in (each.start, each.end, each.time)]
                _append(found, path, template.vector, template.stored_quality, box, template.faces, times)
        if not found["paths"].rows:
            raise DataError(f"{output}: not written, because no photo gave a template")
        with writing(output, _TEMPLATES, overwrite=overwrite) as file, zipfile.ZipFile(file, "w") as archive:
            header = {"format_version": FORMAT_VERSION, "embedding": model.fingerprint, "folder": str(Path.cwd())}
            for name, value in header.items():
                with _member(archive, name) as stream:
                    np.save(stream, np.array(value))
            for name, spooled in (found | failed).items():
                with _member(archive, name) as stream:
                    spooled.save(stream)
    return Summary(found["paths"].rows, failed["failed"].rows)


def read_templates(path: PathLike) -> tuple[list[str], Templates]:
    """The paths in a file from `embed_files`, and the template of each."""
    stored = read_embedded(path)
    return stored.paths, stored.templates


@dataclass(frozen=True, eq=False)
class Embedded:
    """A file from `embed_files`. Relative paths start from `folder`. `failed` has the cause for each other file."""

    paths: list[str]
    templates: Templates
    boxes: Floats
    faces: Indices
    times: Doubles
    failed: dict[str, str]
    folder: Path

    def sightings(self) -> Iterator[Sighting]:
        places = zip(self.paths, self.boxes.tolist(), self.faces.tolist(), self.times.tolist(), strict=True)
        for row, (path, box, faces, times) in enumerate(places):
            template = replace(self.templates[row], faces=faces)
            when = [] if math.isnan(times[0]) else times
            yield Sighting(path, template, None if math.isnan(box[0]) else tuple(box), *when)


def read_embedded(path: PathLike) -> Embedded:
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as arrays:
            if (version := int(arrays["format_version"])) <= FORMAT_VERSION:
                return _parse(arrays)
    except (OSError, ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: can't be read as a file from `mien embed` ({error})") from error
    raise DataError(f"{path}: has format version {version}, which needs a newer mien")


def _parse(arrays: Mapping[str, Any]) -> Embedded:
    """Files from mien 0.1 lack `times` and `folder`."""
    paths, boxes, faces = arrays["paths"].tolist(), arrays["boxes"], arrays["faces"]
    templates = Templates.from_stored(arrays["vectors"], arrays["traits"], str(arrays["embedding"]))
    times = arrays.get("times", np.full((len(paths), 3), np.nan))
    if {len(each) for each in (templates, templates.quality, boxes, faces, times)} != {len(paths)}:
        raise ValueError("its arrays differ in length")
    failed = dict(zip(arrays["failed"].tolist(), arrays["errors"].tolist(), strict=True))
    return Embedded(paths, templates, boxes, faces, times, failed, Path(str(arrays.get("folder", ""))))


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
