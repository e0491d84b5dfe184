"""Changes in a face's descriptor that say nothing of who it is: made-up ones, and those of other cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Floats
from mien.descriptors.base import Descriptor
from mien.descriptors.estimator import describe_all
from mien.faces.aligned import Aligned, Crop
from mien.training.faceset import FaceSet
from mien.training.simulation import degraded

# Weights, against 1 for the variation among the training photos.
_MADE_UP = {"blurred": 0.11, "cropped": 0.06, "shadowed": 0.04, "covered": 0.03}
_OTHER_CAMERA = 0.2
_COPIES, _SETUPS = 500, 40  # of each style


@dataclass(frozen=True, eq=False)
class Nuisance:
    """Each of `changes` was seen on one of `people`."""

    changes: Floats
    people: Array
    weight: float

    def without(self, people: Array) -> Floats:
        """The others' changes, scaled so that their outer products sum to `weight` times their mean."""
        kept = self.changes[~np.isin(self.people, people)]
        scaled: Floats = kept * np.float32(self.weight / max(len(kept), 1)) ** 0.5
        return scaled


class Nuisances:
    """Spoilt copies of some of the training faces, if `made_up`, and the faces of `teachers`."""

    def __init__(
        self, chips: Aligned, people: Array, teachers: Sequence[FaceSet], rng: np.random.Generator, *, made_up: bool
    ) -> None:
        self._people, self._teachers = people, teachers
        origins = {style: rng.permutation(len(chips))[:_COPIES] for style in _MADE_UP if made_up}
        self._copies = [(style, rows, degraded(chips[rows], style, rng, _SETUPS)) for style, rows in origins.items()]

    def under(self, descriptor: Descriptor, crop: Crop, described: Floats) -> list[Nuisance]:
        """`described` holds the descriptors of the training faces."""
        nuisances = [
            Nuisance(describe_all(descriptor, crop.cut(copies)) - described[rows], self._people[rows], _MADE_UP[style])
            for style, rows, copies in self._copies
        ]
        for faces in self._teachers:
            changes = describe_all(descriptor, crop.cut(faces.chips))
            for person in np.unique(faces.people):
                changes[faces.people == person] -= changes[faces.people == person].mean(axis=0)
            nuisances.append(Nuisance(changes, faces.people, _OTHER_CAMERA))
        return nuisances
