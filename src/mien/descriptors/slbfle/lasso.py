"""Exact sparse coefficients for binary codes: argmin_a |(b - 0.5) - D a|^2 + gamma |a|_1.

A code's complement has the opposite coefficients, so only codes whose top bit is clear are ever solved.
"""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Doubles, Floats, Indices
from mien._internal.jit import kernel

_SLACK = 1e-5  # how far an unused atom may break the optimality condition; above float32 rounding
_RIDGE = 1e-10  # keeps dependent atoms solvable: the step then runs along their null space until one drops
_MAX_STEPS = 1000  # a code takes a few dozen; this only stops rounding from cycling


def centred_bits(codes: Array, bits: int) -> Doubles:
    """b - 0.5, one row per code."""
    centred: Doubles = (codes[:, None] >> np.arange(bits) & 1) - 0.5
    return centred


@dataclass(frozen=True)
class Coefficients:
    """Row c holds the atoms that code c uses and their coefficients, followed by zeros."""

    atoms: Array
    values: Doubles

    @classmethod
    def zeros(cls, bits: int) -> "Coefficients":
        shape = (1 << bits - 1, bits + 1)
        return cls(np.zeros(shape, np.uint16), np.zeros(shape))

    def copy(self) -> "Coefficients":
        return Coefficients(self.atoms.copy(), self.values.copy())

    def solve(self, codes: Indices, dictionary: Doubles, gamma: float) -> None:
        """Bring the rows `codes` to their optimum, starting from what they hold. Atoms are rows."""
        columns = np.ascontiguousarray(dictionary.T, np.float32)
        _feature_sign(codes, dictionary, columns, gamma / 2, self.atoms, self.values)

    def reconstruct(self, codes: Indices, dictionary: Doubles) -> Doubles:
        """D a, one row per code."""
        return _reconstruct(codes, dictionary, self.atoms, self.values)


@kernel
def _reconstruct(codes: Indices, dictionary: Doubles, atoms: Array, values: Doubles) -> Doubles:
    rows = np.zeros((len(codes), dictionary.shape[1]))
    for row, code in enumerate(codes):
        for i in range(atoms.shape[1]):
            if values[code, i] == 0:
                break
            for k in range(dictionary.shape[1]):
                rows[row, k] += values[code, i] * dictionary[atoms[code, i], k]
    return rows


@kernel
def _feature_sign(
    codes: Indices, dictionary: Doubles, columns: Floats, threshold: float, atoms: Array, values: Doubles
) -> None:
    """Feature-sign search (Lee, Battle, Raina and Ng 2006), with each step ending at its first sign change.

    With the signs of the active atoms fixed the problem is least squares, solved by a Cholesky factor of
    which only the rows from a changed atom on are renewed.
    """
    count, bits = dictionary.shape
    room = bits + 1
    factor, inverse = np.empty((room, room)), np.empty(room)
    signs, forward, goal, target = np.empty(room), np.empty(room), np.empty(room), np.empty(bits)
    correlations = np.empty(count, np.float32)
    patterns = correlations.view(np.int32)  # magnitudes order as their bit patterns, whose maximum vectorises
    for code in codes:
        for k in range(bits):
            target[k] = (code >> k & 1) - 0.5
        active = factored = 0
        while active < room and values[code, active] != 0:
            signs[active] = np.sign(values[code, active])
            active += 1

        for _ in range(_MAX_STEPS):
            for i in range(factored, active):
                for j in range(i + 1):
                    total = 0.0
                    for k in range(bits):
                        total += dictionary[atoms[code, i], k] * dictionary[atoms[code, j], k]
                    for k in range(j):
                        total -= factor[i, k] * factor[j, k]
                    if j < i:
                        factor[i, j] = total * inverse[j]
                    else:
                        inverse[i] = 1 / np.sqrt(max(total, 0.0) + _RIDGE)
                total = -threshold * signs[i]
                for k in range(bits):
                    total += dictionary[atoms[code, i], k] * target[k]
                for k in range(i):
                    total -= factor[i, k] * forward[k]
                forward[i] = total * inverse[i]
            factored = active

            step, leaving = 1.0, -1
            for i in range(active - 1, -1, -1):
                total = forward[i]
                for k in range(i + 1, active):
                    total -= factor[k, i] * goal[k]
                goal[i] = total * inverse[i]
                if goal[i] * signs[i] <= 0:
                    reach = values[code, i] / (values[code, i] - goal[i])
                    if reach <= step:
                        step, leaving = reach, i
            for i in range(active):
                values[code, i] += step * (goal[i] - values[code, i])
            if leaving >= 0:
                active -= 1
                for i in range(leaving, active):
                    atoms[code, i], values[code, i] = atoms[code, i + 1], values[code, i + 1]
                    signs[i] = signs[i + 1]
                values[code, active], factored = 0, leaving
                continue

            for atom in range(count):
                correlations[atom] = 0
            for k in range(bits):
                residual = target[k]
                for i in range(active):
                    residual -= values[code, i] * dictionary[atoms[code, i], k]
                for atom in range(count):
                    correlations[atom] += np.float32(residual) * columns[k, atom]
            largest = np.int32(0)
            for atom in range(count):
                largest = max(largest, np.int32(patterns[atom] & 0x7FFFFFFF))
            best = 0
            while patterns[best] & 0x7FFFFFFF != largest:
                best += 1
            if abs(correlations[best]) <= threshold + _SLACK or active == room:
                break
            atoms[code, active], signs[active] = best, np.sign(correlations[best])
            active += 1
