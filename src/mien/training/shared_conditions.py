"""Trials that teach the decision what conditions do to a score: shared by both photos, or on one side alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mien.faces.finder import FaceFinder
from mien.model.embedding import Embedding
from mien.training.faceset import FaceSet, sample_rows
from mien.training.simulation import Look, simulate
from mien.training.trials import Side, Trials, trials_between

SHARED, ONE_SIDED, BURST = "a condition on both sides", "a condition on one side", "frames of a burst"

_GROUP = 50  # faces that are painted with one look
_EACH = 5  # photos of one person in a group, at most
_TIMES = 1.3  # the mean number of groups that a face is in
_DOUBLED = 0.2  # the share of looks that have a second condition


def condition_trials(
    embedding: Embedding, faces: FaceSet, conditions: Mapping[str, float], finder: FaceFinder, rng: np.random.Generator
) -> dict[str, Trials]:
    """Groups of `faces` are each given one look, and compared with each other and with their clean photos."""
    groups: dict[str, list[Trials]] = {SHARED: [], ONE_SIDED: [], BURST: []}
    # A condition with more weight in the metric is a more common one, and gets more groups.
    weights = np.array([*conditions.values()])
    deck = np.repeat([*conditions], np.rint(np.sqrt(weights / weights.min())).astype(int))
    for name in np.resize(rng.permutation(deck), max(round(_TIMES * len(faces) / _GROUP), 1)).tolist():
        names = [name, rng.choice(deck)][: 1 + (rng.random() < _DOUBLED)]
        look: Look = [(each, int(rng.integers(2**32))) for each in names]
        clean = faces[sample_rows(faces.people, _GROUP, _EACH, rng)]
        spoilt = Side.of(embedding, simulate(clean, [look] * len(clean), finder, rng), rng)
        groups[SHARED].append(trials_between(embedding, spoilt, spoilt, rng))
        groups[ONE_SIDED].append(trials_between(embedding, spoilt, Side.of(embedding, clean, rng), rng))
    # Frames of a burst share all their conditions and still show one person, so their very high scores must pass.
    first = faces[sample_rows(faces.people, 4 * _GROUP, 1, rng)]
    second = replace(simulate(first, [()] * len(first), finder, rng), sessions=-1 - first.sessions)
    groups[BURST].append(
        trials_between(embedding, Side.of(embedding, first, rng), Side.of(embedding, second, rng), rng)
    )
    return {name: Trials.join(group) for name, group in groups.items()}
