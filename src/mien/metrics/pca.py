"""Principal axes of large float32 matrices, which are never copied whole."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg
from scipy.linalg.blas import ssyrk

from mien._internal.arrays import Floats
from mien._internal.parallel import batches
from mien.errors import DataError

_BLOCK = 1 << 23  # elements that are centred at a time
_RANK_FLOOR = 1e-6  # a variance below this share of the largest is float32 rounding
_POWER_STEPS = 6


def principal_axes(X: Floats, k: int, seed: int = 0) -> tuple[Floats, Floats, Floats]:
    """The mean `(d,)`, orthonormal axes `(d, k)` and falling variances `(k,)` of the rows of `X`.

    Fewer than `k` come back if the rank is lower. The work is done on the smaller of the covariance and the
    Gram matrix, which takes 4 min(n, d)^2 bytes. Its leading eigenvectors are exact unless `k` is a small
    share of them; then they come from seeded subspace iteration (Halko, Martinsson and Tropp 2011).
    """
    X = np.asarray(X, np.float32)
    if X.ndim != 2 or len(X) < 2 or k < 1:
        raise DataError(f"PCA needs at least 2 rows and 1 component, not shape {X.shape} and {k} components")
    n, d = X.shape
    mean = X.mean(axis=0, dtype=np.float64).astype(np.float32)
    if not np.isfinite(mean).all():
        raise DataError("the vectors for PCA hold NaN or infinity")

    scatter = np.zeros((min(n, d), min(n, d)), np.float32, order="F")
    for _, block in _centred(X, mean):
        scatter = ssyrk(1.0, block.T, 1.0, scatter, trans=n < d, lower=True, overwrite_c=True)
    values, vectors = leading_eigenpairs(scatter, min(k, n - 1, d), seed)
    if values[0] <= 0:
        raise DataError(f"all {n} vectors for PCA are the same")
    rank = np.count_nonzero(values > _RANK_FLOOR * values[0])
    values, axes = values[:rank], np.ascontiguousarray(vectors[:, :rank])
    if n < d:
        weights, axes = axes / np.sqrt(values), np.empty((d, rank), np.float32)
        for columns, block in _centred(X, mean):
            np.matmul(block.T, weights, out=axes[columns])
    return mean, axes, values / np.float32(n - 1)


def _centred(X: Floats, mean: Floats) -> Iterator[tuple[slice, Floats]]:
    """Centred blocks of `X`, cut along its longer side."""
    n, d = X.shape
    for part in batches(max(n, d), _BLOCK // min(n, d)):
        yield part, (X[:, part] - mean[part] if n < d else X[part] - mean)


def leading_eigenpairs(lower: Floats, k: int, seed: int = 0) -> tuple[Floats, Floats]:
    """The `k` largest eigenpairs, largest first, of a symmetric matrix given by its lower triangle."""
    width = k + max(k // 2, 32)
    if len(lower) <= max(1000, 2 * width):
        values, vectors = linalg.eigh(lower, driver="evd", overwrite_a=True, check_finite=False)
        return values[::-1][:k], vectors[:, ::-1][:, :k]
    basis = np.random.default_rng(seed).standard_normal((width, len(lower)), np.float32).T
    for _ in range(_POWER_STEPS - 1):
        product = linalg.blas.ssymm(1.0, lower, basis, lower=True)
        basis = linalg.lu(product, permute_l=True, overwrite_a=True, check_finite=False)[0]
    product = linalg.blas.ssymm(1.0, lower, basis, lower=True)
    basis = linalg.qr(product, mode="economic", overwrite_a=True, check_finite=False)[0]
    values, vectors = linalg.eigh(basis.T @ linalg.blas.ssymm(1.0, lower, basis, lower=True), driver="evd")
    return values[::-1][:k], basis @ vectors[:, ::-1][:, :k]
