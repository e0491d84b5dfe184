"""Choose hyperparameters by the marginal likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from mien._internal.arrays import Doubles
from mien.gp.kernels import Mixture
from mien.gp.laplace import Laplace
from mien.gp.prior import Gradient, Prior

WEIGHTS = (1e-4, 1e2)  # A deviation of 10 in the log odds already spans every useful probability.
LENGTHS = (1e-2, 1e3)  # In deviations of the input.
TREND = (1.0, 1e4)  # The variance that the linear term gives a typical row. The floor keeps the term alive.
OFFSETS = (1e-2, 1e4)


@dataclass(frozen=True)
class Space:
    """The free hyperparameters as one vector, in units of the inputs' `spread`.

    Log weights, log scales (one for each input if `ard`), frequencies (if `periodic`), and the logs of
    slope and offset (if `linear`).
    """

    spread: Doubles
    components: int
    ard: bool
    periodic: bool
    linear: bool

    @property
    def _unit_slope(self) -> float:
        return 1 / float(self.spread @ self.spread)

    def _join(self, weights: Doubles, scales: Doubles, frequencies: Doubles, trend: Doubles) -> Doubles:
        parts = [weights, scales if self.ard else scales[:, 0]]
        parts += [frequencies] * self.periodic + [trend] * self.linear
        return np.concatenate([part.ravel() for part in parts])

    def start(self, mixture: Mixture) -> Doubles:
        scales, frequencies = mixture.scales * self.spread, mixture.frequencies * self.spread
        return self._join(np.log(mixture.weights), np.log(scales), frequencies, np.log([4.0, 1.0]))

    def strides(self) -> Doubles:
        """Steps that change the evidence by like amounts: every row bears on a shared length, while
        the offset is the variance of a single coefficient."""
        ones = np.ones((self.components, len(self.spread)))
        return self._join(ones[:, 0], ones if self.ard else ones / 4, ones, np.array([3.0, 12.0]))

    def bounds(self) -> Bounds:
        ones = np.ones((self.components, len(self.spread)))
        limits = zip(np.log(WEIGHTS), -np.log(LENGTHS)[::-1], (-np.inf, np.inf), TREND, OFFSETS, strict=True)
        return Bounds(
            *(
                self._join(weight * ones[:, 0], scale * ones, frequency * ones, np.log(trend))
                for weight, scale, frequency, *trend in limits
            )
        )

    def prior(self, theta: Doubles) -> Prior:
        Q, D = self.components, len(self.spread)
        sizes = [Q, Q * D if self.ard else Q, Q * D * self.periodic]
        weights, scales, frequencies, trend = np.split(theta, np.cumsum(sizes))
        frequencies = frequencies.reshape(Q, D) / self.spread if self.periodic else np.zeros((Q, D))
        mixture = Mixture(np.exp(weights), np.exp(scales).reshape(Q, -1) / self.spread, frequencies)
        slope, offset = np.exp(trend) if self.linear else (0.0, 0.0)
        return Prior(mixture, float(slope) * self._unit_slope, float(offset))

    def derivatives(self, gradient: Gradient) -> Doubles:
        scales = gradient.scales if self.ard else gradient.scales.sum(axis=1, keepdims=True)
        trend = np.array([gradient.trend[:-1].sum(), gradient.trend[-1]])
        return self._join(gradient.weights, scales, gradient.frequencies / self.spread, trend)


def maximise(
    approximate: Callable[[Prior, Doubles | None], Laplace], space: Space, theta: Doubles, max_iter: int
) -> tuple[Doubles, int]:
    """Run L-BFGS from `theta`, and count its iterations. Each search for the mode starts at the last."""
    guess, unit = None, 0.0
    strides, bounds = space.strides(), space.bounds()

    def loss(steps: Doubles) -> tuple[float, Doubles]:
        nonlocal guess, unit
        fit = approximate(space.prior(steps * strides), guess)
        guess, derivatives = fit.f, space.derivatives(fit.gradient()) * strides
        # Within bounds, L-BFGS first tries a step of the whole gradient. This unit keeps that step modest.
        unit = unit or max(20.0, float(np.linalg.norm(derivatives)))
        return -fit.log_evidence / unit, -derivatives / unit

    result = minimize(
        loss,
        theta / strides,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(bounds.lb / strides, bounds.ub / strides),
        options={"maxiter": max_iter, "maxcor": 30, "ftol": 1e-8, "gtol": 1e-4},
    )
    return result.x * strides, result.nit
