"""The Gaussian process as a scikit-learn classifier."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mien._internal import kmeans
from mien._internal.arrays import Array, Doubles
from mien.errors import DataError, MienError
from mien.gp import spectrum
from mien.gp.exact import Exact
from mien.gp.laplace import Laplace, Sample
from mien.gp.posterior import Posterior, probability
from mien.gp.prior import Prior
from mien.gp.search import Space, maximise
from mien.gp.sparse import Sparse

KERNELS = ("spectral-mixture", "squared-exponential")
MOST_CENTRES = 6_000  # Rows of the exact form, or inducing points: five square matrices take 1.4 GB.
MOST_FEATURES = 100_000_000  # Rows times weights of the sparse form: two such matrices take 1.6 GB.
_SCOUT_ROWS = 800  # A large exact search starts where a search on this many rows ends.


class GaussianProcessClassifier(ClassifierMixin, BaseEstimator):
    """A two-class Gaussian process with the logistic likelihood, by the Laplace approximation.

    Args:
        kernel: "spectral-mixture" or "squared-exponential".
        components: Terms of the spectral mixture.
        linear: Add a linear and a constant term, which predictions follow far from the data.
        inducing: Inducing points of the sparse form, or None for the exact form.
        standardise: Give every input mean 0 and deviation 1 first.
        optimise: Maximise the marginal likelihood. Otherwise keep the first guess.
        max_iter: The most L-BFGS iterations in a search.
        random_state: Seeds the subsample, the inducing points and the first frequencies.
        ard: Learn a length for each input, not one for all.
        subsample: The most rows on which the sparse form learns its hyperparameters.

    After `fit`, `posterior_` is the predictor, `prior_` holds the hyperparameters (for standardised
    inputs), `log_marginal_likelihood_` is that of all rows and `n_iter_` counts the last search's steps.
    """

    def __init__(
        self,
        kernel: str = "spectral-mixture",
        *,
        components: int = 2,
        linear: bool = True,
        inducing: int | None = None,
        standardise: bool = True,
        optimise: bool = True,
        max_iter: int = 50,
        random_state: int | np.random.RandomState | None = 0,
        ard: bool = True,
        subsample: int = 4000,
    ) -> None:
        self.kernel = kernel
        self.components = components
        self.linear = linear
        self.inducing = inducing
        self.standardise = standardise
        self.optimise = optimise
        self.max_iter = max_iter
        self.random_state = random_state
        self.ard = ard
        self.subsample = subsample

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """A row with a weight of 2 counts as two rows, so the weights' sum sets how sure the fit is."""
        self._check_settings()
        classes, raw = self._sample(X, y, sample_weight)
        self._check_size(*raw.X.shape)
        centre, spread = _moments(raw)
        if not self.standardise:
            centre, spread = np.zeros_like(centre), np.ones_like(spread)
        fit = self._learn(Sample((raw.X - centre) / spread, raw.y, raw.counts))
        self.classes_, self.prior_, self.log_marginal_likelihood_ = classes, fit.prior, fit.log_evidence
        self.posterior_ = Posterior(centre, spread, fit.basis, *map(np.ascontiguousarray, fit.predictor()))
        return self

    def decision_function(self, X: Array) -> Doubles:
        """The latent mean. It is positive for `classes_[1]`."""
        X = self._rows(X)
        return self.posterior_.mean(X)

    def predict(self, X: Array) -> Array:
        second = self.decision_function(X) > 0
        labels: Array = self.classes_[second.astype(int)]
        return labels

    def predict_proba(self, X: Array) -> Doubles:
        X = self._rows(X)
        mean, variance = self.posterior_.latent(X)
        return np.column_stack([probability(-mean, variance), probability(mean, variance)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _learn(self, sample: Sample) -> Laplace:
        rng = check_random_state(self.random_state)
        few = _subsample(sample, self.subsample, rng)
        spread = _moments(sample)[1]
        if not self.ard:
            spread = np.full_like(spread, np.sqrt(np.mean(spread**2)))
        periodic = self.kernel == "spectral-mixture"
        mixture = (
            spectrum.spectral_mixture(few, spread, self.components, rng)
            if periodic
            else spectrum.squared_exponential(spread)
        )
        space = Space(spread, len(mixture.weights), self.ard, periodic, self.linear)
        theta = space.start(mixture)

        def search(theta: Doubles, approximate: Callable[[Prior, Doubles | None], Laplace]) -> Doubles:
            theta, self.n_iter_ = maximise(approximate, space, theta, self.max_iter) if self.optimise else (theta, 0)
            return theta

        if self.inducing is not None:
            points = _inducing_points(few if self.inducing < len(few.y) else sample, self.inducing, rng)
            theta = search(theta, lambda prior, guess: Sparse(prior, few, points, guess))
            return Sparse(space.prior(theta), sample, points)
        if len(sample.y) > 2 * _SCOUT_ROWS:
            few = _subsample(sample, _SCOUT_ROWS, rng)
            theta = search(theta, lambda prior, guess: Exact(prior, few, guess))
        theta = search(theta, lambda prior, guess: Exact(prior, sample, guess))
        return Exact(space.prior(theta), sample)

    def _check_settings(self) -> None:
        if self.kernel not in KERNELS:
            raise MienError(f"kernel must be {' or '.join(KERNELS)}, not {self.kernel!r}")
        for name, least in {"components": 1, "inducing": 1, "max_iter": 1, "subsample": 2}.items():
            value = getattr(self, name)
            if (name, value) != ("inducing", None) and not (isinstance(value, Integral) and int(value) >= least):
                raise MienError(f"{name} must be a whole number of at least {least}, not {value!r}")

    def _check_size(self, rows: int, inputs: int) -> None:
        centres = min(rows, self.inducing or rows)
        if centres > MOST_CENTRES:
            raise DataError(f"{rows:,} rows need `inducing` set to at most {MOST_CENTRES:,}; try 64")
        if rows * (centres + inputs) > MOST_FEATURES:
            raise DataError(
                f"{rows:,} rows times {centres + inputs:,} inducing points and inputs "
                f"is over the limit of {MOST_FEATURES:,}"
            )

    def _sample(self, X: Array, y: Array, sample_weight: Array | None) -> tuple[Array, Sample]:
        try:
            X, y = validate_data(self, X, y, dtype=np.float64, order="C")
            check_classification_targets(y)
        except ValueError as error:
            raise _refusal(error) from error
        counts = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        if counts.shape != y.shape or not np.isfinite(counts).all() or counts.min() < 0 or not counts.any():
            raise DataError(f"sample_weight must be {len(y)} finite weights, none negative and not all zero")
        kept = counts > 0
        classes, labels = np.unique(y[kept], return_inverse=True)
        if len(classes) != 2:
            raise DataError(f"Only binary classification is supported. y holds {len(classes)} class(es)")
        return classes, Sample(X[kept], labels.astype(np.float64), counts[kept])

    def _rows(self, X: Array) -> Array:
        check_is_fitted(self, "posterior_")
        try:
            rows: Array = validate_data(self, X, reset=False)
        except ValueError as error:
            raise _refusal(error) from error
        return rows


def _refusal(error: ValueError) -> DataError:
    return DataError(f"the Gaussian process can't take this input: {' '.join(str(error).split())}")


def _moments(sample: Sample) -> tuple[Doubles, Doubles]:
    """Each input's mean and deviation. An input that is constant, but for rounding, gets deviation 1."""
    mean = np.average(sample.X, axis=0, weights=sample.counts)
    deviation = np.sqrt(np.average((sample.X - mean) ** 2, axis=0, weights=sample.counts))
    return mean, np.where(deviation > 1e-10 * np.abs(mean), deviation, 1.0)


def _subsample(sample: Sample, size: int, rng: np.random.RandomState) -> Sample:
    """At most `size` rows, half from each class where it has them, reweighted to the classes' true ratio."""
    if len(sample.y) <= size:
        return sample
    rare, common = sorted((np.flatnonzero(sample.y == label) for label in (0, 1)), key=len)
    few_rare = rng.permutation(rare)[: size // 2]
    few_common = rng.permutation(common)[: size - len(few_rare)]
    few = sample.take(np.concatenate([few_rare, few_common]))
    few.counts[len(few_rare) :] *= (len(common) / len(few_common)) / (len(rare) / len(few_rare))
    return few


def _inducing_points(sample: Sample, count: int, rng: np.random.RandomState) -> Doubles:
    """The centres of k-means, or every distinct row if there are no more than `count`."""
    rows = np.unique(sample.X, axis=0)
    if len(rows) <= count:
        return rows
    return kmeans.centres(rows, count, rng, init="k-means++", max_iter=20)
