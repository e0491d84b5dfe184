"""What is evaluated: a finished model, or a recipe that is trained anew without the people it is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mien._internal.arrays import Array
from mien.errors import DataError, MienError
from mien.evaluation.bench import Bench, faces_key, finder_for
from mien.evaluation.cache import Entry, key_of
from mien.model.loading import load
from mien.model.model import Model
from mien.model.recipes import Recipe
from mien.training.duplicates import among
from mien.training.faceset import FaceSet
from mien.training.pipeline import checked, train

PROTOCOLS = ("unsupervised", "restricted", "unrestricted")


@dataclass(frozen=True, eq=False)
class Method:
    """A recipe, and what it may learn from.

    protocol: `unsupervised` learns from no label, `restricted` from listed pairs, `unrestricted` from names.
    train_on: another collection to learn from, in place of the tested one. The first two protocols learn only
        their descriptors from it.
    others: more collections for an unrestricted model's calibration.
    """

    recipe: Recipe
    protocol: str = "unrestricted"
    train_on: FaceSet | None = None
    others: Sequence[FaceSet] = ()

    def __post_init__(self) -> None:
        check_protocol(self.protocol, calibrated=bool(self.others))

    def trained(self, bench: Bench, faces: FaceSet, tested: FaceSet) -> Model:
        """A model from `faces`, or from `train_on`. The other collections lose the people and photos of `tested`."""
        faces = self.elsewhere(tested) or faces
        others = [checked(without(other, tested)) for other in self.others]
        others = [replace(other, name=f"{other.name} ({place})") for place, other in enumerate(others, 2)]

        def compute() -> Entry:
            model = train(self.recipe, bench.finder, faces, others, seed=bench.seed, progress=bench.progress)
            return {"model": np.frombuffer(model.to_bytes(), np.uint8)}

        settings = bench.finder_key, bench.seed, self.recipe
        stored = bench.cache.get(key_of("model", *settings, *map(faces_key, (faces, *others))), compute)
        return replace(load(stored["model"].tobytes()), finder=bench.finder)

    def elsewhere(self, tested: FaceSet) -> FaceSet | None:
        """What is left of `train_on` without the people and photos of `tested`."""
        if self.train_on is None:
            return None
        if not len(kept := without(self.train_on, tested)):
            raise DataError(f"{self.train_on.name}: all its people or photos are in {tested.name}; none is left")
        return kept


System = Model | Method
"""The system under test."""


def bench_for(system: System, bench: Bench | None) -> Bench:
    """A model always finds its own faces."""
    if isinstance(system, Model):
        return replace(bench, finder=system.finder) if bench else Bench(system.finder)
    return bench or Bench(finder_for(system.recipe))


def check_protocol(protocol: str, *, calibrated: bool = False) -> None:
    if protocol not in PROTOCOLS:
        raise MienError(f"protocol must be one of {', '.join(PROTOCOLS)}, not {protocol!r}")
    if calibrated and protocol != "unrestricted":
        raise MienError(f"the {protocol} protocol has no calibration, so it takes no folders to calibrate on")


def without(faces: FaceSet, tested: FaceSet) -> FaceSet:
    """People are known by their names, and photos by their look."""
    gone: Array = np.isin(faces.people, tested.people) | among(faces.hashes, tested.hashes)
    return faces[~gone] if gone.any() else faces


def describe(system: System) -> dict[str, Any]:
    if isinstance(system, Model):
        return {"recipe": system.card["recipe"], "protocol": "given model", "embedding": system.fingerprint}
    elsewhere = {"trained_on": system.train_on.name} if system.train_on else {}
    calibration = {"calibrated_on": [other.name for other in system.others]} if system.others else {}
    return {"recipe": system.recipe.name, "protocol": system.protocol} | elsewhere | calibration
