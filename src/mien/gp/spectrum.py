"""A first guess at the kernel, from the spectrum of the labels along each input."""

import numpy as np

from mien._internal.arrays import Doubles
from mien.gp.kernels import Mixture
from mien.gp.laplace import Sample

_STEP = 0.25  # Radians per deviation of the input. A peak is about four steps wide.
_STEPS = 50
_FALSE_PEAKS = 0.01  # How often noise alone may pass for a peak.
_ROUNDING = 1e-12  # Errors with a smaller sum of squares are those of a perfect fit.


def squared_exponential(spread: Doubles) -> Mixture:
    """Lengths at which two typical rows have a correlation of 1 / e."""
    scales = 1 / (spread[None] * np.sqrt(len(spread)))
    return Mixture(np.ones(1), scales, np.zeros_like(scales))


def spectral_mixture(sample: Sample, spread: Doubles, components: int, rng: np.random.RandomState) -> Mixture:
    """One smooth component, one for each of the strongest peaks, and smooth ones of shorter length after.

    The other frequencies start small but not at zero, where their derivative vanishes.
    """
    smooth = squared_exponential(spread).scales
    scales = smooth * np.sqrt(np.arange(1, components + 1))[:, None]
    frequencies = smooth * rng.uniform(0.1, 0.5, scales.shape)
    for q, (d, frequency) in enumerate(_peaks(sample, spread)[: components - 1], 1):
        scales[q], frequencies[q, d] = smooth, frequency
    return Mixture(np.full(components, 1 / components), scales, frequencies)


def _peaks(sample: Sample, spread: Doubles) -> list[tuple[int, float]]:
    """The inputs and frequencies at which a straight line's errors oscillate, strongest first."""
    root = np.sqrt(sample.counts)
    design = np.column_stack([sample.X, np.ones(len(root))]) * root[:, None]
    errors = root * (root * sample.y - design @ np.linalg.lstsq(design, root * sample.y)[0])
    turn = np.exp(1j * _STEP * sample.X / spread)
    waves = np.ones_like(turn)
    power = np.zeros((_STEPS + 2, len(spread)))
    for step in range(1, _STEPS + 1):
        waves *= turn
        power[step] = np.abs(errors @ waves) ** 2
    # The power of noise is exponentially distributed, with the errors' sum of squares as its mean.
    noise = max(errors @ errors, _ROUNDING) * np.log(power.size / _FALSE_PEAKS)
    inner = power[1:-1]
    steps, inputs = np.nonzero((inner > noise) & (inner > power[:-2]) & (inner >= power[2:]))
    order = np.argsort(-inner[steps, inputs], kind="stable")
    return [(int(inputs[i]), float((steps[i] + 1) * _STEP / spread[inputs[i]])) for i in order]
