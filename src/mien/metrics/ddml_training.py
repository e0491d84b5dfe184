"""Discriminative deep metric learning (Hu, Lu and Tan 2014). docs/slbfle.md lists the departures."""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import expit

from mien._internal.arrays import Array, Bools, Floats, Indices
from mien._internal.parallel import batches
from mien.errors import DataError
from mien.metrics.base import Metric, Similarity
from mien.metrics.ddml import Network
from mien.metrics.estimator import MetricEstimator
from mien.metrics.pairs import draw_pairs
from mien.metrics.projections import Affine, Normalise
from mien.metrics.whitened import WhitenedPCA

_LENGTH = 2.0  # of the network's input and output; it sets how wide the loss's margin of 1 is
_BATCH = 256
_MOMENTUM = 0.9


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `DDML` for each."""

    layers: int = 2
    shrinkage: float = 0.1
    decay: float = 0.01
    rate: float = 0.03
    epochs: int = 5

    def __post_init__(self) -> None:
        if self.layers < 1 or self.epochs < 0 or not (self.decay >= 0 and self.rate > 0):
            raise DataError(f"DDML needs layers >= 1, epochs >= 0, decay >= 0 and rate > 0, not {self}")
        if not 0 < self.shrinkage <= 1:
            raise DataError(f"shrinkage must be above 0 and at most 1, not {self.shrinkage}")


class DDML(MetricEstimator):
    """Whitened PCA, then a tanh network that draws pairs of one person together and pushes others apart.

    docs/slbfle.md explains each parameter. To share a fitted `WhitenedPCA`, call `learn_ddml`.
    """

    def __init__(
        self,
        components: int = 500,
        *,
        layers: int = Settings.layers,
        shrinkage: float = Settings.shrinkage,
        decay: float = Settings.decay,
        rate: float = Settings.rate,
        epochs: int = Settings.epochs,
        random_state: int = 0,
    ) -> None:
        self.components = components
        self.layers = layers
        self.shrinkage = shrinkage
        self.decay = decay
        self.rate = rate
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Array, y: Array | None = None, *, pairs: Array | None = None, same: Array | None = None) -> Self:
        """Learn from `pairs`, `(n, 2)` rows of `X`, and whether each is the `same` person; or from `y`."""
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        X, people = self._validated(X, fitting=True), np.asarray(y)
        if pairs is None and people.shape == (len(X),):
            pairs, same = draw_pairs(people, np.random.default_rng(self.random_state))
        if pairs is None or same is None:
            raise DataError("DDML needs either a person for each row in y, or both pairs and same")
        pairs, same = _checked(pairs, same, len(X))
        whitening = WhitenedPCA(self.components, random_state=self.random_state).fit(X)
        top = learn_ddml(whitening.transform(X), pairs, same, settings, self.random_state)
        self.metric_ = Metric(whitening.metric_.steps + top.steps, top.similarity)
        return self


def learn_ddml(vectors: Floats, pairs: Array, same: Array, settings: Settings | None = None, seed: int = 0) -> Metric:
    """The metric that follows a `WhitenedPCA`, from its output `vectors`."""
    settings, rng = settings or Settings(), np.random.default_rng(seed)
    pairs, same = _checked(pairs, same, len(vectors))
    size, normalise = vectors.shape[1], Normalise(_LENGTH)
    steady = _within_pair_whitening(vectors[pairs[same, 0]] - vectors[pairs[same, 1]], settings.shrinkage)
    inputs = normalise.apply(steady.apply(vectors))
    distances = np.square(inputs[pairs[:, 0]] - inputs[pairs[:, 1]]).sum(axis=1)
    tau = float(distances[same].mean() + distances[~same].mean()) / 2

    identity = np.eye(size, dtype=np.float32)
    network = Network(tuple(Affine(identity.copy(), np.zeros(size, np.float32)) for _ in range(settings.layers)))
    parameters = [array for layer in network.layers for array in (layer.weights, layer.bias)]
    starts, velocities = [array.copy() for array in parameters], [0 * array for array in parameters]
    for epoch in range(settings.epochs):
        order, rate = rng.permutation(len(pairs)), settings.rate * (1 - epoch / settings.epochs)
        for batch in batches(len(pairs), _BATCH):
            rows = order[batch]
            _, gradients = pair_loss(network, inputs[pairs[rows].T], same[rows], tau)
            for array, start, velocity, gradient in zip(parameters, starts, velocities, gradients, strict=True):
                velocity *= _MOMENTUM
                velocity += gradient + settings.decay * (array - start)
                array -= rate * velocity
    return Metric((steady, normalise, network, normalise), Similarity.uniform(size, 2, -1))


def pair_loss(network: Network, inputs: Floats, same: Bools, tau: float) -> tuple[float, list[Floats]]:
    """The mean of softplus(1 - y (tau - d^2)) over `(2, pairs, size)` inputs, with y = 1 for `same`, else -1.

    Also its gradients: each layer's weights, then its bias.
    """
    activations = network.activations(inputs.reshape(-1, inputs.shape[2]))
    norms = np.maximum(np.linalg.norm(activations[-1], axis=1, keepdims=True), 1e-12)
    units = activations[-1] / norms
    gaps = _LENGTH * np.subtract(*np.split(units, 2))
    signs = np.where(same, 1, -1).astype(gaps.dtype)
    excess = 1 - signs * (tau - np.square(gaps).sum(axis=1))

    pull = (2 * _LENGTH / len(same) * signs * expit(excess))[:, None] * gaps
    delta = np.vstack([pull, -pull])
    delta = (delta - units * (delta * units).sum(axis=1, keepdims=True)) / norms
    gradients: list[Floats] = []
    for depth, (below, above) in reversed(list(enumerate(pairwise(activations)))):
        delta = delta * (1 - above * above)
        gradients = [below.T @ delta, delta.sum(axis=0), *gradients]
        if depth:
            delta = delta @ network.layers[depth].weights.T
    return float(np.logaddexp(0, excess).mean()), gradients


def _within_pair_whitening(gaps: Floats, shrinkage: float) -> Affine:
    """Damp the directions in which two photos of one person differ. A `shrinkage` of 1 changes nothing."""
    values, axes = np.linalg.eigh(gaps.T @ gaps)
    spread = shrinkage + (1 - shrinkage) * np.maximum(values, 0) / max(values.mean(), 1e-12)
    return Affine((axes / np.sqrt(spread)) @ axes.T, np.zeros(len(axes), np.float32))


def _checked(pairs: Array, same: Array, rows: int) -> tuple[Indices, Bools]:
    pairs, same = np.asarray(pairs), np.asarray(same)
    if same.ndim != 1 or pairs.shape != (len(same), 2) or pairs.dtype.kind not in "iu":
        raise DataError(f"expected (n, 2) row numbers and n labels, not shapes {pairs.shape} and {same.shape}")
    if set(np.unique(same)) != {0, 1}:
        raise DataError("DDML needs both kinds of pair: true for one person, false for two people")
    if pairs.min() < 0 or pairs.max() >= rows:
        raise DataError(f"pairs must name rows from 0 to {rows - 1}, not {pairs.min()} to {pairs.max()}")
    return pairs, same.astype(bool)
