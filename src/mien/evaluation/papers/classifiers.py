"""Zhou and Cao's comparison of classifiers, on their input: a distance for each patch of adaptive multi-scale LBP."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mien._internal.arrays import Bools, Floats
from mien._internal.parallel import batches
from mien.evaluation.measures import ScoreCounts
from mien.evaluation.papers.lab import Lab, Row, Steps
from mien.metrics.pairs import draw_pairs
from mien.model.embedding import Embedding
from mien.model.recipes import RECIPES
from mien.training.embedding import train_embeddings
from mien.training.faceset import FaceSet
from mien.training.trials import encode_all

_RECIPE = RECIPES["amlbp-gp"]
_PAIRS = 3000  # as many as the studio's people give
_SIZES = (30, 100, 300, 1000, 3000, 10_000, 20_000)
_FACES_FOR_SCALES = 1000
_CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "GP, spectral mixture": _RECIPE.calibration.process.build,
    "GP, squared exponential": _RECIPE.calibration.process.but(kernel="squared-exponential").build,
    "GP, spectral mixture alone": _RECIPE.calibration.process.but(linear=False).build,
    "GP, squared exponential alone": _RECIPE.calibration.process.but(kernel="squared-exponential", linear=False).build,
    "SVM": lambda seed: make_pipeline(StandardScaler(), SVC()),
    "logistic regression": lambda seed: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "AdaBoost": lambda seed: AdaBoostClassifier(n_estimators=100, random_state=seed),
}


def classifiers(lab: Lab) -> Steps:
    """Each is tested on View 1's test people, at its own threshold. `alone` is without the linear term."""
    for source, name in (("training", "LFW"), ("studio", "ORL and Yale B")):
        for classifier in _CLASSIFIERS:
            yield f"{classifier}, from {name}", partial(_run, lab, classifier, source, _PAIRS, series=f"from {name}")


def training_size(lab: Lab) -> Steps:
    for classifier in ("GP, spectral mixture", "logistic regression"):
        for size in (size for size in _SIZES if size <= 2.5 * lab.photos):  # the pairs that so many photos give
            yield f"{classifier}, {size} pairs", partial(_run, lab, classifier, "training", size, series=classifier)


def _run(lab: Lab, classifier: str, source: str, size: int, series: str) -> Row:
    (X, y), (tests, same) = _distances(lab, source), _distances(lab, "test")
    fitted = _CLASSIFIERS[classifier](lab.bench.seed).fit(X[:size], y[:size])
    counts = ScoreCounts.of(fitted.decision_function(tests), same)
    figures = {"accuracy": counts.accuracy(0), "auc": counts.auc(), "eer": counts.eer(), "pairs": len(same)}
    return figures | {"x": len(y[:size]), "name": classifier, "series": series}


@cache
def _embedding(lab: Lab) -> Embedding:
    faces, seed = lab.sample(_FACES_FOR_SCALES), lab.bench.seed
    return train_embeddings(_RECIPE, faces, seed=seed)[0]


@cache
def _distances(lab: Lab, source: str) -> tuple[Floats, Bools]:
    """Of pairs in a random order, half of them of one person."""
    faces: FaceSet = getattr(lab, source)
    rng, embedding = np.random.default_rng(lab.bench.seed), _embedding(lab)
    pairs, same = draw_pairs(faces.people, rng)
    order = rng.permutation(len(same))
    rows, places = np.unique(pairs[order], return_inverse=True)
    vectors, places = encode_all(embedding, faces[rows], lab.bench.jobs), places.reshape(-1, 2)
    sides = (vectors[places[batch].T].astype(np.float32) for batch in batches(len(same), 2))
    return np.concatenate([embedding.similarity.pairs(a, b) for a, b in sides]), same[order]
