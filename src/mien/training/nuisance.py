"""Changes in a face's descriptor that say nothing of who it is, learned from painted copies of training faces."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Doubles, Floats
from mien.faces.finder import FaceFinder
from mien.training.faceset import FaceSet
from mien.training.simulation import simulate

_COPIES = 400  # in each condition, at most


@dataclass(frozen=True, eq=False)
class Nuisance:
    """Each of `changes` was seen on one of `people`, and has one of `weights`."""

    changes: Floats
    people: Array
    weights: Doubles

    def without(self, people: Array) -> dict[str, Array]:
        """The other people's changes and weights, as keywords for a metric's trainer."""
        kept = ~np.isin(self.people, people)
        return {"nuisance": self.changes[kept], "weights": self.weights[kept]}


def learn_nuisance(
    faces: FaceSet,
    conditions: Mapping[str, float],
    describe: Callable[[FaceSet], Floats],
    finder: FaceFinder,
    rng: np.random.Generator,
) -> Nuisance:
    """`conditions` are weighted against 1 for the variation among one person's training photos."""
    changes, people, weights = [], [], []
    for name, weight in conditions.items():
        clean = faces[rng.permutation(len(faces))[: min(_COPIES, len(faces) // 4 + 2)]]
        looks = [[(name, setup)] for setup in rng.integers(2**32, size=len(clean)).tolist()]
        changes.append(describe(simulate(clean, looks, finder, rng)) - describe(clean))
        people.append(clean.people)
        weights.append(np.full(len(clean), weight * len(conditions)))
    return Nuisance(np.concatenate(changes), np.concatenate(people), np.concatenate(weights))
