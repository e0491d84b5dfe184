"""The dictionary step: argmin_D sum_n |(b_n - 0.5) - D a_n|^2 with no atom longer than 1."""

import numpy as np

from mien._internal.arrays import Array, Doubles, Indices
from mien._internal.jit import kernel
from mien.descriptors.slbfle.lasso import Coefficients

_SETTLED = 1e-4  # the largest change of a weight in the last sweep
_MAX_SWEEPS = 50


def update_dictionary(dictionary: Doubles, coefficients: Coefficients, codes: Indices, shares: Doubles) -> Doubles:
    """Block coordinate descent (Mairal, Bach, Ponce and Sapiro 2010). Each code counts by its share."""
    columns = dictionary.T.copy()
    _descend(columns, coefficients.atoms, coefficients.values, codes, shares)
    return columns.T.copy()


@kernel
def _descend(columns: Doubles, atoms: Array, values: Doubles, codes: Indices, shares: Doubles) -> None:
    bits, count = columns.shape
    gram, pull = np.zeros((count, count)), np.zeros((count, bits))  # A A' and A (B - 0.5)'
    for row, code in enumerate(codes):
        for i in range(atoms.shape[1]):
            weight = shares[row] * values[code, i]
            if weight == 0:
                break
            for j in range(atoms.shape[1]):
                gram[atoms[code, i], atoms[code, j]] += weight * values[code, j]
            for k in range(bits):
                pull[atoms[code, i], k] += weight * ((code >> k & 1) - 0.5)

    moved = np.empty(bits)
    for _ in range(_MAX_SWEEPS):
        change = 0.0
        for atom in range(count):
            if gram[atom, atom] == 0:
                continue
            square = 0.0
            for k in range(bits):
                total = pull[atom, k]
                for other in range(count):
                    total -= gram[atom, other] * columns[k, other]
                moved[k] = columns[k, atom] + total / gram[atom, atom]
                square += moved[k] ** 2
            for k in range(bits):
                weight = moved[k] / max(np.sqrt(square), 1.0)
                change = max(change, abs(weight - columns[k, atom]))
                columns[k, atom] = weight
        if change < _SETTLED:
            break
