"""The baselines as scikit-learn transformers. Lengths are in pixels. Only `LE` learns anything."""

from itertools import product

import numpy as np
from skimage.filters import gabor_kernel
from sklearn.preprocessing import normalize

from mien._internal import kmeans
from mien._internal.arrays import Array
from mien.descriptors.base import Descriptor
from mien.descriptors.baselines import codebook, gabor, gradients, patterns
from mien.descriptors.estimator import DescriptorEstimator
from mien.descriptors.slbfle.mirrored import Mirrored
from mien.errors import DataError
from mien.faces.aligned import Aligned


class Baseline(DescriptorEstimator):
    """Subclasses implement `build`. With `mirror`, a face is averaged with its mirror image."""

    mirror: bool

    def build(self, faces: Aligned) -> Descriptor:
        raise NotImplementedError

    def learn(self, faces: Aligned, people: Array | None) -> Descriptor:
        for name, value in self.get_params().items():
            sized = name not in ("mirror", "threshold", "random_state")
            if sized and not (np.size(value) and np.min(value) > 0):
                raise DataError(f"{name} of {type(self).__name__} must be positive, not {value}")
        descriptor = self.build(faces)
        return Mirrored(descriptor) if self.mirror else descriptor


class LBP(Baseline):
    """Uniform local binary patterns in square cells (Ahonen, Hadid and Pietikainen 2006)."""

    def __init__(self, *, radius: int = 2, cell: int = 10, mirror: bool = True) -> None:
        self.radius, self.cell, self.mirror = radius, cell, mirror

    def build(self, faces: Aligned) -> Descriptor:
        return patterns.UniformPatterns(self.radius, self.cell)


class CSLBP(Baseline):
    """Centre-symmetric patterns (Heikkila, Pietikainen and Schmid 2009). `threshold` is in grey levels."""

    def __init__(self, *, radius: int = 2, threshold: float = 0.0, cell: int = 8, mirror: bool = True) -> None:
        self.radius, self.threshold, self.cell, self.mirror = radius, threshold, cell, mirror

    def build(self, faces: Aligned) -> Descriptor:
        return patterns.CentreSymmetricPatterns(self.radius, self.threshold, self.cell)


class FPLBP(Baseline):
    """Four-patch patterns on two rings (Wolf, Hassner and Taigman 2008)."""

    def __init__(self, *, inner: int = 3, outer: int = 5, cell: int = 6, mirror: bool = True) -> None:
        self.inner, self.outer, self.cell, self.mirror = inner, outer, cell, mirror

    def build(self, faces: Aligned) -> Descriptor:
        return patterns.FourPatchPatterns(self.inner, self.outer, self.cell)


class HighDimLBP(Baseline):
    """LBP around 27 landmarks at several scales (Chen, Cao, Wen and Sun 2013): 25,488 values a scale."""

    def __init__(
        self, *, scales: tuple[float, ...] = (1.41, 1.0, 0.71, 0.5, 0.35), cell: int = 8, mirror: bool = True
    ) -> None:
        self.scales, self.cell, self.mirror = scales, cell, mirror

    def build(self, faces: Aligned) -> Descriptor:
        return patterns.LandmarkPatterns(tuple(self.scales), self.cell)


class DenseSIFT(Baseline):
    """SIFT of square patches on a grid."""

    def __init__(self, *, patch: int = 20, step: int = 10, mirror: bool = True) -> None:
        self.patch, self.step, self.mirror = patch, step, mirror

    def build(self, faces: Aligned) -> Descriptor:
        return gradients.GridSift(self.patch, self.step)


class SparseSIFT(Baseline):
    """SIFT at 27 landmarks, for each side in `patches` (after Guillaumin, Verbeek and Schmid 2009)."""

    def __init__(self, *, patches: tuple[int, ...] = (16, 28, 48), mirror: bool = True) -> None:
        self.patches, self.mirror = patches, mirror

    def build(self, faces: Aligned) -> Descriptor:
        return gradients.LandmarkSift(tuple(self.patches))


class HOG(Baseline):
    """Histograms of oriented gradients (Dalal and Triggs 2005)."""

    def __init__(self, *, cell: int = 8, bins: int = 18, mirror: bool = True) -> None:
        self.cell, self.bins, self.mirror = cell, bins, mirror

    def build(self, faces: Aligned) -> Descriptor:
        return gradients.OrientedGradients(self.cell, self.bins)


class Gabor(Baseline):
    """Magnitudes at eight orientations and each of `wavelengths`, every `step` pixels."""

    def __init__(
        self, *, wavelengths: tuple[float, ...] = (4, 5.7, 8, 11.3, 16), step: int = 6, mirror: bool = True
    ) -> None:
        self.wavelengths, self.step, self.mirror = wavelengths, step, mirror

    def build(self, faces: Aligned) -> Descriptor:
        radius, kernels = round(1.25 * max(self.wavelengths)), []
        for wavelength, turn in product(self.wavelengths, range(8)):
            kernel = np.pad(gabor_kernel(1 / wavelength, turn * np.pi / 8, n_stds=4), radius)
            y, x = np.array(kernel.shape) // 2
            kernel = kernel[y - radius : y + radius + 1, x - radius : x + radius + 1]
            envelope = np.abs(kernel)
            kernels.append(kernel - envelope * kernel.sum() / envelope.sum())  # blind to brightness
        return gabor.GaborJets(np.stack(kernels, axis=2).astype(np.complex64).view(np.float32), self.step)


class LE(Baseline):
    """Learning-based encoding after Cao, Yin, Tang and Sun 2010, with k-means as the quantiser."""

    def __init__(
        self,
        *,
        words: int = 256,
        cell: int = 14,
        samples: int = 50_000,
        mirror: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.words, self.cell, self.samples = words, cell, samples
        self.mirror, self.random_state = mirror, random_state

    def build(self, faces: Aligned) -> Descriptor:
        if not len(faces) or self.samples < self.words:
            raise DataError(f"LE needs faces and at least {self.words} samples to learn {self.words} words")
        rng = np.random.default_rng(self.random_state)
        images = faces.images[rng.permutation(len(faces))[:200]]
        rows = [rng.choice(codebook.ring_samples(image), -(-self.samples // len(images))) for image in images]
        words = kmeans.centres(normalize(np.vstack(rows)), self.words, self.random_state)
        return codebook.Codebook(normalize(words), self.cell)
