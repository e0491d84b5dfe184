"""From the similarities of two templates to a probability and a verdict."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Bools, Doubles, Floats
from mien.errors import MienError
from mien.faces.quality import FIT, SHARPNESS, SINGLENESS, TURN, WIDTH
from mien.gp.posterior import Posterior, probability

DEFAULT_FAR, DEFAULT_FRR = 0.001, 0.01
CAUTION = 1.5
"""A verdict must hold this many of the Gaussian process's deviations from its mean."""
_POOLED = 0.75  # a pool that keeps more of a photo's noise, as a clip's frames do, is held to the levels of one photo

# No verdict is given on a face outside these limits: the measure, its least and most, and the reason.
_LIMITS = (
    (WIDTH, 32.0, math.inf, "is too small (under 32 pixels wide)"),
    (SHARPNESS, -0.7, math.inf, "is too blurred"),
    (TURN, 0.0, 0.55, "is turned too far from the camera"),
    (FIT, 0.0, math.inf, "is too unclear to locate its landmarks"),
)


def usable(quality: Floats) -> Bools:
    """Whether each face is within the limits."""
    within: Bools = np.logical_and.reduce(
        [(quality[..., measure] >= least) & (quality[..., measure] <= most) for measure, least, most, _ in _LIMITS]
    )
    return within


def fault(quality: Floats) -> str | None:
    """Why one face is outside the limits, to follow "the face"."""
    return next((reason for measure, least, most, reason in _LIMITS if not least <= quality[measure] <= most), None)


@dataclass(frozen=True)
class Inputs:
    """The Gaussian process sees the similarities, and the lower or higher of the two faces' quality."""

    lower: tuple[int, ...]
    higher: tuple[int, ...]

    def of(self, similarities: Floats, a: Floats, b: Floats) -> Floats:
        """`(pairs, inputs)`. The quality `a` and `b` broadcast against `similarities`, but for the last axis."""
        lower, higher = list(self.lower), list(self.higher)
        columns = (
            similarities,
            np.minimum(a[..., lower], b[..., lower]),
            np.maximum(a[..., higher], b[..., higher]),
        )
        inputs = np.concatenate(columns, axis=-1)
        return inputs.reshape(-1, inputs.shape[-1])


@dataclass(frozen=True)
class Thresholds:
    """The evidence that keeps one kind of error within each of `rates`, which rise. NaN where data ran out.

    `levels` has a row for pairs of single photos, and one for pairs with several on a side.
    """

    rates: Doubles
    levels: Doubles

    @cached_property
    def least_rate(self) -> float:
        return float(self.rates[np.isfinite(self.levels).all(axis=0)].min(initial=1.0))

    def at(self, rate: float) -> Doubles:
        """The two levels. No evidence is enough for a rate below `least_rate`."""
        if rate < self.least_rate:
            return np.full(2, np.inf)
        known = self.rates >= self.least_rate
        return np.array([np.interp(math.log(rate), np.log(self.rates[known]), row[known]) for row in self.levels])

    def checked(self, name: str, rate: float | None, default: float) -> float:
        if rate is None:
            return default
        if not 0 < rate <= self.rates[-1]:
            raise MienError(f"{name} must be above 0 and at most {self.rates[-1]:g}, not {rate}")
        if rate < self.least_rate:
            raise MienError(
                f"{name} {rate:g} is below {self.least_rate:g}, the least that this model's calibration photos support"
            )
        return rate


@dataclass(frozen=True, eq=False)
class Judgements:
    """Arrays with one entry for each pair. `mean` and `deviation` describe the Gaussian process's log odds.

    A pair that is not `usable` gets even odds and the largest uncertainty, whatever its `mean`.
    """

    mean: Doubles
    deviation: Doubles
    pooled: Bools
    usable: Bools

    @property
    def score(self) -> Doubles:
        return np.where(self.usable, self.mean, 0.0)

    @property
    def probability(self) -> Doubles:
        """Of the same person, given even odds beforehand."""
        return probability(self.score, self.deviation**2)

    @property
    def uncertainty(self) -> Doubles:
        """How far the probability moves within one deviation, from 0 to 0.5."""
        spread = (np.tanh((self.mean + self.deviation) / 2) - np.tanh((self.mean - self.deviation) / 2)) / 4
        return np.where(self.usable, spread, 0.5)

    @property
    def for_same(self) -> Doubles:
        return np.where(self.usable, self.mean - CAUTION * self.deviation, -np.inf)

    @property
    def for_different(self) -> Doubles:
        return np.where(self.usable, -self.mean - CAUTION * self.deviation, -np.inf)

    def accepted(self, levels: Doubles) -> Bools:
        """The rule for `same`, given the `levels` for single and pooled photos. It never opposes the probability."""
        accepted: Bools = (self.for_same > levels[self.pooled.astype(np.intp)]) & (self.score > 0)
        return accepted


def judge(inputs: Inputs, posterior: Posterior, similarities: Floats, a: Floats, b: Floats) -> Judgements:
    mean, variance = posterior.latent(inputs.of(similarities, a, b))
    pooled = np.minimum(a[..., SINGLENESS], b[..., SINGLENESS]) < _POOLED
    shape = similarities.shape[:-1]
    return Judgements(mean.reshape(shape), np.sqrt(variance).reshape(shape), pooled, usable(a) & usable(b))


@dataclass(frozen=True)
class Decision:
    """`usual_deviation` is one that 99% of the calibration pairs stayed below."""

    inputs: Inputs
    posterior: Posterior
    accept: Thresholds
    reject: Thresholds
    usual_deviation: float

    def judge(self, similarities: Floats, a: Floats, b: Floats) -> Judgements:
        return judge(self.inputs, self.posterior, similarities, a, b)

    def verdicts(self, judged: Judgements, far: float = DEFAULT_FAR, frr: float = DEFAULT_FRR) -> Array:
        """1 for same, -1 for different, 0 for unsure. A verdict never goes against the probability."""
        different = (judged.for_different > self.reject.at(frr)[judged.pooled.astype(np.intp)]) & (judged.score < 0)
        verdicts: Array = judged.accepted(self.accept.at(far)).astype(np.int8) - different
        return verdicts
