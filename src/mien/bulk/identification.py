"""Identification in bulk."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mien._internal.files import PathLike
from mien._internal.spreadsheet import table_kind, write_table
from mien.bulk.sightings import ALL, PLACE_COLUMNS, Files, Sighting, place_cells, sight_each
from mien.bulk.workers import LOCAL, Run
from mien.gallery.gallery import Gallery
from mien.gallery.identification import Identification, check_options, named_once

COLUMNS = ("path", "name", *PLACE_COLUMNS, "faces", "nearest", "posterior", "reason", "error")
TABLE = table_kind("a table from `mien identify`", COLUMNS)


@dataclass(frozen=True, eq=False)
class Identified:
    """Each file's path, with each face and who it is, or with the line that says why it has no answer."""

    files: list[tuple[str, list[tuple[Sighting, Identification]] | str]]
    every_face: bool

    def rows(self) -> list[dict[str, Any]]:
        """The command's JSON."""
        rows: list[dict[str, Any]] = []
        for path, answers in self.files:
            if isinstance(answers, str):
                rows.append({"path": path, "name": None, "candidates": [], "error": answers})
            else:
                rows += [face.to_dict() | answer.to_dict() | self._note(face) for face, answer in answers]
        return rows

    def _note(self, face: Sighting) -> dict[str, str]:
        if self.every_face or (count := face.template.faces) == 1:
            return {}
        among = f"the photo's {count} faces" if face.box else "several people in the clip"
        return {"note": f"this is one of {among}; --face all answers for each"}

    def write_table(self, path: PathLike, *, overwrite: bool = False) -> None:
        write_table(path, COLUMNS, map(_cells, self.rows()), kind=TABLE, overwrite=overwrite)


def _cells(row: dict[str, Any]) -> tuple[object, ...]:
    nearest = row["candidates"][0] if row["candidates"] else {}
    answer = row.get("face", {}).get("faces"), nearest.get("name"), nearest.get("posterior"), row.get("reason")
    return row["path"], row["name"], *place_cells(row), *answer, row.get("error")


def identify_files(
    gallery: Gallery,
    paths: PathLike | Iterable[PathLike],
    run: Run = LOCAL,
    *,
    far: float | None = None,
    top: int = 5,
    face: str | None = None,
) -> Identified:
    """Who is in each photo or clip. With `face="all"`, who each face and each appearance is."""
    check_options(model := gallery.model, far, top)

    def answered(faces: list[Sighting]) -> list[tuple[Sighting, Identification]]:
        answers = gallery.identify_each([each.template for each in faces], far, top)
        return list(zip(faces, named_once(answers, lambda a, b: faces[a].is_beside(faces[b])), strict=True))

    outcomes = sight_each(model, Files(paths), run, face, faceless_fails=True)
    files = [(path, found if isinstance(found, str) else answered(found)) for path, found in outcomes]
    return Identified(files, face == ALL)
