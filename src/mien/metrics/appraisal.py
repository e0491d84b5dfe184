"""Three measures of a projected face that change what its similarities mean."""

from dataclasses import dataclass, replace

import numpy as np

from mien._internal.arrays import Floats
from mien._internal.linear import Linear

MEASURES = 3
CROWDING, DISTINCTNESS, NOVELTY = range(-MEASURES, 0)
"""Places from the end of a vector, or of the quality that the decision sees.

crowding: how many people look like this face. A high similarity means less among many look-alikes.
distinctness: how far the face lies from the average one, along the directions that best tell people apart.
novelty: how strongly it shows a condition, such as a mask or a flaw of the camera, that training photos lack.
"""


@dataclass(frozen=True)
class Appraisal:
    """Scale each part of a vector to a mean square of 1, and append the measures, standardised.

    The parts begin at `starts`: identity first, then the conditions. `cohort` gives the scaled identity's similarity
    to the centres of clusters of training faces, but for the term in its own squares, which `own` weighs.
    """

    starts: tuple[int, ...]
    cohort: Linear
    own: Floats
    centre: Floats
    spread: Floats

    def apply(self, vectors: Floats) -> Floats:
        sizes = np.diff([*self.starts, vectors.shape[1]])
        powers = np.add.reduceat(vectors * vectors, self.starts, axis=1) / sizes.astype(np.float32) + np.float32(1e-12)
        scaled = np.divide(vectors, np.sqrt(powers).repeat(sizes, axis=1), dtype=np.float32)
        identity = scaled[:, : sizes[0]]
        own = np.einsum("ij,ij,j->i", identity, identity, self.own)
        crowding = np.logaddexp.reduce(self.cohort.apply(identity), axis=1) + own
        measures = np.column_stack([crowding, -own, np.log(powers[:, 1])])
        return np.hstack([scaled, (measures - self.centre) / self.spread])

    def standardised(self, vectors: Floats) -> "Appraisal":
        """With measures of mean 0 and deviation 1/2 on these `vectors`, so that odd faces fit the range of the rest."""
        measures = self.apply(vectors)[:, -MEASURES:] * self.spread + self.centre
        return replace(self, centre=measures.mean(axis=0), spread=2 * measures.std(axis=0) + np.float32(1e-6))
