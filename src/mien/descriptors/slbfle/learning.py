"""Learn the projection W and the dictionary D from pixel-difference vectors."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from mien._internal import kmeans
from mien._internal.arrays import Doubles, Floats
from mien.descriptors.hashing import MAX_BITS, Filters, integer_filters
from mien.descriptors.slbfle.dictionary import update_dictionary
from mien.descriptors.slbfle.differences import as_filters
from mien.descriptors.slbfle.lasso import Coefficients
from mien.descriptors.slbfle.objective import Objective, Tally, Terms
from mien.descriptors.slbfle.stiefel import curvilinear_search
from mien.errors import DataError

MAX_ATOMS = 4096
_SPARE_AXES = 1  # beyond one per bit. With none, W only rotates, and the relaxed J3 and J4 are constant


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `SLBFLE` for each."""

    bits: int = 15
    atoms: int = 600
    gamma: float = 0.8
    lambda1: float = 0.001
    lambda2: float = 0.001
    lambda3: float = 0.01
    joint: bool = True
    max_iter: int = 15
    tol: float = 0.01

    def __post_init__(self) -> None:
        for name, most in ("bits", MAX_BITS), ("atoms", MAX_ATOMS), ("max_iter", 100_000):
            if not isinstance(value := getattr(self, name), Integral) or not 1 <= int(value) <= most:
                raise DataError(f"{name} must be a whole number from 1 to {most}, not {value}")
        if not 0 < self.gamma < self.bits**0.5:
            raise DataError(f"gamma must lie between 0 and sqrt(bits), not {self.gamma}")
        if not all(0 <= weight < np.inf for weight in (self.lambda1, self.lambda2, self.lambda3)):
            raise DataError("lambda1, lambda2 and lambda3 must be finite and not negative")


@dataclass(frozen=True)
class Learned:
    """A difference vector p has the code `p @ basis @ W >= 0`. Atoms are the rows of `dictionary`.

    `coefficients` is None after two-stage learning, whose atoms are k-means centres. `history` has a row
    for each iteration: J, then J1 to J4 unweighted.
    """

    basis: Doubles
    W: Doubles
    dictionary: Doubles
    coefficients: Coefficients | None
    history: Doubles

    @property
    def filters(self) -> Filters:
        return integer_filters(as_filters(self.basis @ self.W))


def learn_codes(
    differences: Floats, settings: Settings, rng: np.random.Generator, start: Learned | None = None
) -> Learned:
    """Alternate between A, D and W (the paper's Algorithm 1), afresh or from an earlier result `start`."""
    differences = np.asarray(differences, np.float32)
    if differences.ndim != 2 or not len(differences) or not np.isfinite(differences).all():
        raise DataError(f"expected rows of finite difference vectors, not shape {differences.shape}")
    basis = start.basis if start else _leading_basis(differences, settings.bits)
    weights = Terms(float(settings.joint), settings.lambda1, settings.lambda2, settings.lambda3)
    objective = Objective(differences @ basis.astype(np.float32), weights)
    W = start.W if start else np.eye(basis.shape[1], settings.bits)
    tally = objective.tally(W)
    dictionary = start.dictionary if start else _first_atoms(tally, settings.atoms, rng)
    coefficients = start.coefficients.copy() if start and start.coefficients else Coefficients.zeros(settings.bits)

    history = []
    for iteration in range(1, settings.max_iter + 1):
        rebuilt, penalties = tally.targets, np.zeros(len(tally.codes))
        if settings.joint:
            coefficients.solve(tally.codes, dictionary, settings.gamma)
            dictionary = update_dictionary(dictionary, coefficients, tally.codes, tally.shares)
            rebuilt = coefficients.reconstruct(tally.codes, dictionary)
            penalties = settings.gamma * np.abs(coefficients.values[tally.codes]).sum(axis=1)
        terms = objective.terms(W, tally, rebuilt, penalties)
        history.append((np.dot(weights, terms), *terms))
        previous, W = W, curvilinear_search(objective.relaxed(tally, rebuilt), W)
        tally = objective.tally(W)
        if iteration > 2 and np.linalg.norm(W - previous) < settings.tol:
            break

    if not settings.joint:
        return Learned(basis, W, _cluster(tally, settings.atoms, rng), None, np.array(history))
    coefficients.solve(np.arange(len(coefficients.values)), dictionary, settings.gamma)
    return Learned(basis, W, dictionary, coefficients, np.array(history))


def _leading_basis(differences: Floats, bits: int) -> Doubles:
    """The leading eigenvectors of X X', whitened and scaled so that W'x starts as large as b - 0.5."""
    values, vectors = np.linalg.eigh((differences.T @ differences).astype(np.float64) / len(differences))
    rank = np.count_nonzero(values > 1e-7 * values[-1])
    if rank < bits:
        raise DataError(f"{bits} bits need as many directions, but the difference vectors span only {rank}")
    size = min(bits + _SPARE_AXES, rank)
    basis: Doubles = vectors[:, ::-1][:, :size] * 0.5 / np.sqrt(values[::-1][:size])
    return basis


def _first_atoms(tally: Tally, count: int, rng: np.random.Generator) -> Doubles:
    """Codes drawn by frequency, with either sign and a little noise to tell repeats apart."""
    rows = rng.choice(len(tally.codes), count, replace=count > len(tally.codes), p=tally.shares)
    atoms = tally.targets[rows] * rng.choice([-1, 1], (count, 1))
    atoms += rng.normal(0, 0.05, atoms.shape)
    unit: Doubles = atoms / np.linalg.norm(atoms, axis=1, keepdims=True)
    return unit


def _cluster(tally: Tally, count: int, rng: np.random.Generator) -> Doubles:
    """k-means over the codes and their complements, weighted by frequency."""
    points = np.vstack([tally.targets, -tally.targets]).astype(np.float32)
    seed = int(rng.integers(1 << 31))
    return kmeans.centres(points, min(count, len(points)), seed, weights=np.tile(tally.shares, 2)).astype(float)
