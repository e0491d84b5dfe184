"""The photos that an evaluation leaves out, each with its cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mien._internal.arrays import Bools
from mien.errors import DataError
from mien.evaluation.method import System
from mien.model.model import Model
from mien.training.duplicates import among, first_copies
from mien.training.faceset import FaceSet

MOST_SEEN = 0.1
"""A model that has seen a larger share of the photos has learned from this collection, and knows its people."""


@dataclass
class Omissions:
    """`files` has a line for each photo, and `notes` one for each cause."""

    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, label: str, lines: Sequence[str]) -> None:
        if lines:
            self.files += lines
            self.notes.append(f"{label}: {len(lines):,}.")

    def seen(self, system: System, faces: FaceSet, paths: Sequence[Path]) -> Bools:
        """Mark and list the rows of `faces` that a given model has learned from. Refuses more than a few."""
        seen = among(faces.hashes, system.seen) if isinstance(system, Model) else np.zeros(len(faces), bool)
        names = [paths[source] for source in faces.sources[seen]]
        if len(names) > MOST_SEEN * len(faces):
            raise DataError(
                f"{faces.name}: the model was trained or calibrated on {len(names):,} of these {len(faces):,} photos, "
                f"such as {names[0]}, so its figures would be too good; test on other people, or name a recipe to "
                "have it retrained without them"
            )
        lines = [f"{name}: the model has learned from this photo" for name in names]
        self.add("Photos that the model has learned from, left out", lines)
        return seen

    def distinct(self, faces: FaceSet, paths: Sequence[Path]) -> FaceSet:
        """`faces` without their duplicates, which are listed."""
        kept, first, lines = faces.distinct(), first_copies(faces.hashes), []
        for row in np.flatnonzero(~np.isin(faces.sources, kept.sources)):
            disputing = np.flatnonzero((first == first[row]) & (faces.people != faces.people[row]))
            cause, other = ("is also filed as", disputing[0]) if len(disputing) else ("is a copy of", first[row])
            lines.append(f"{paths[faces.sources[row]]}: {cause} {paths[faces.sources[other]]}")
        self.add("Duplicate photos left out", lines)
        return kept
