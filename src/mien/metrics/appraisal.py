"""Three measures of a projected face that change what its similarities mean."""

from dataclasses import dataclass, replace

import numpy as np

from mien._internal.arrays import Floats, Indices
from mien._internal.jit import kernel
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
        result = np.empty((len(vectors), vectors.shape[1] + MEASURES), np.float32)
        _scale_parts(np.ascontiguousarray(vectors, np.float32), np.array([*self.starts, vectors.shape[1]]), result)
        _measure(result, self.cohort.apply(result[:, : self.starts[1]]), self.own, self.centre, self.spread)
        return result

    def standardised(self, vectors: Floats) -> "Appraisal":
        """With measures of mean 0 and deviation 1/2 on these `vectors`, so that odd faces fit the range of the rest."""
        measures = self.apply(vectors)[:, -MEASURES:] * self.spread + self.centre
        return replace(self, centre=measures.mean(axis=0), spread=2 * measures.std(axis=0) + np.float32(1e-6))


@kernel
def _scale_parts(vectors: Floats, edges: Indices, result: Floats) -> None:
    """Also leaves the novelty in its place: the log of the second part's mean square."""
    for row in range(len(vectors)):
        for part in range(len(edges) - 1):
            first, size, power = edges[part], edges[part + 1] - edges[part], np.float32(0)
            for i in range(size):
                power += vectors[row, np.uint64(first + i)] * vectors[row, np.uint64(first + i)]
            power = power / np.float32(size) + np.float32(1e-12)
            for i in range(size):
                result[row, np.uint64(first + i)] = vectors[row, np.uint64(first + i)] / np.sqrt(power)
            if part == 1:
                result[row, NOVELTY] = np.log(power)


@kernel
def _measure(result: Floats, similarities: Floats, weights: Floats, centre: Floats, spread: Floats) -> None:
    for row in range(len(result)):
        own, highest, odds = np.float32(0), similarities[row, 0], np.float32(0)
        for i in range(len(weights)):
            own += result[row, i] * result[row, i] * weights[i]
        for i in range(similarities.shape[1]):
            highest = similarities[row, i] if similarities[row, i] > highest else highest
        for i in range(similarities.shape[1]):
            odds += np.exp(similarities[row, i] - highest)
        result[row, CROWDING], result[row, DISTINCTNESS] = highest + np.log(odds) + own, -own
        for i in range(-MEASURES, 0):
            result[row, i] = (result[row, i] - centre[i]) / spread[i]
