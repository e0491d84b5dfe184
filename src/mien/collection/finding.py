"""Where one person appears in a collection."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mien._internal.files import PathLike
from mien._internal.spreadsheet import table_kind, write_table
from mien.bulk.sightings import PLACE_COLUMNS, Sighting, place_cells
from mien.bulk.workers import LOCAL, Run, chunks
from mien.collection.contents import Contents, Paths, read_contents
from mien.errors import MienError
from mien.model.inputs import Photos
from mien.model.loading import load
from mien.model.model import Model
from mien.model.result import Result, box_in_words
from mien.model.template import Template, Templates

COLUMNS = ("path", "verdict", "probability", *PLACE_COLUMNS, "reason")
TABLE = table_kind("a table from `mien find`", COLUMNS)

_BATCH = 2048


@dataclass(frozen=True, eq=False)
class Finds:
    """The `matches` among the collection's `contents`: `same` first, and then by falling score."""

    matches: list[tuple[Sighting, Result]]
    contents: Contents

    def rows(self) -> list[dict[str, Any]]:
        """The command's JSON."""
        keys = "verdict", "probability", "uncertainty", "score", "reason"
        return [each.to_dict() | {key: getattr(result, key) for key in keys} for each, result in self.matches]

    def write_table(self, path: PathLike, *, overwrite: bool = False) -> None:
        rows = ((r["path"], r["verdict"], r["probability"], *place_cells(r), r["reason"]) for r in self.rows())
        write_table(path, COLUMNS, rows, kind=TABLE, overwrite=overwrite)


def find(
    person: Photos,
    paths: Paths,
    *,
    model: Model | None = None,
    face: str | None = None,
    far: float | None = None,
    frr: float | None = None,
    everything: bool = False,
    run: Run = LOCAL,
) -> Finds:
    """The faces that are likelier to be the person's than not, or with `everything` all faces, each with its verdict.

    `paths` are photos, clips, folders and files from `mien embed`. `face` chooses among several faces in `person`.
    """
    model = model or load()
    model.rates(far, frr)
    wanted = _wanted(model, person, face)
    contents = read_contents(model, paths, run)
    matches: list[tuple[Sighting, Result]] = []
    for batch in chunks(contents.sightings, _BATCH):
        scores = model.judge(Templates.of([each.template for each in batch]), Templates.of([wanted])).mean
        likely = [batch[row] for row in np.flatnonzero((scores > 0) | everything)]
        results = model.compare_pairs([(wanted, each.template) for each in likely], far=far, frr=frr)
        matches += zip(likely, results, strict=True)
    return Finds(sorted(matches, key=lambda match: (not match[1], -match[1].score)), contents)


def _wanted(model: Model, person: Photos, face: str | None) -> Template:
    wanted = model.embed(person, face=face)
    if wanted.fault:
        raise MienError(f"the face to find {wanted.fault}, so no match could be sure; give a clearer photo")
    if wanted.faces > 1:
        place = f"the one at {box_in_words(wanted.face.box)}" if wanted.face else "one of them"
        logging.getLogger("mien").warning("the person's photo has %d faces; searching for %s", wanted.faces, place)
    return replace(wanted, others=())
