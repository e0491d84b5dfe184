"""Minimise a quadratic over matrices with orthonormal columns."""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Doubles

_ARMIJO = 1e-4  # the share of the promised decrease that a step must deliver
_STATIONARY = 1e-6  # the gradient along the constraint, as a share of the whole gradient
_HALVINGS = 30


@dataclass(frozen=True)
class Quadratic:
    """f(W) = tr(W' Q W) - 2 tr(W' G), with Q symmetric."""

    Q: Doubles
    G: Doubles

    def value(self, W: Doubles) -> float:
        return float(np.vdot(W, self.Q @ W - 2 * self.G))

    def gradient(self, W: Doubles) -> Doubles:
        return 2 * (self.Q @ W - self.G)


def curvilinear_search(f: Quadratic, W: Doubles, steps: int = 30) -> Doubles:
    """Wen and Yin 2013: descend along Y(tau) = (I + tau A / 2)^-1 (I - tau A / 2) W, which keeps W'W = I.

    A = g W' - W g' for the gradient g. Each step starts at the Barzilai-Borwein length and is halved until
    `f` falls.
    """
    identity = np.eye(len(W))
    last = None
    for _ in range(steps):
        gradient, value = f.gradient(W), f.value(W)
        A = gradient @ W.T - W @ gradient.T
        direction, slope = A @ W, np.vdot(A, A) / 2
        if slope <= _STATIONARY**2 * np.vdot(gradient, gradient):
            break
        tau = 1 / np.linalg.norm(gradient)
        if last is not None and (curvature := abs(np.vdot(W - last[0], direction - last[1]))):
            tau = np.vdot(W - last[0], W - last[0]) / curvature
        for _ in range(_HALVINGS):
            Y = np.linalg.solve(identity + tau / 2 * A, W - tau / 2 * direction).astype(np.float64)
            if f.value(Y) <= value - _ARMIJO * tau * slope:
                break
            tau /= 2
        else:
            break
        last, W = (W, direction), Y
    return W
