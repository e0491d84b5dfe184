"""SLBFLE as a scikit-learn transformer."""

from dataclasses import fields, replace

import numpy as np

from mien._internal.arrays import Array, Bytes
from mien._internal.parallel import threaded
from mien.descriptors.base import Descriptor
from mien.descriptors.estimator import DescriptorEstimator
from mien.descriptors.hashing import Filters
from mien.descriptors.slbfle.differences import sample_differences
from mien.descriptors.slbfle.encoder import Encoder, regions
from mien.descriptors.slbfle.learning import Learned, Settings, learn_codes
from mien.descriptors.slbfle.mirrored import Mirrored
from mien.descriptors.slbfle.tables import vote_table
from mien.errors import DataError
from mien.faces.aligned import Aligned

MAX_RADIUS = 7
# A block starts from the global solution, so a few iterations on a share of the samples adapt it.
_LOCAL_ITERATIONS, _LOCAL_SHARE = 3, 0.05


class SLBFLE(DescriptorEstimator):
    """Learn binary codes and their dictionary from unlabelled faces, and pool them in block histograms.

    docs/slbfle.md explains each parameter. After `fit`, `filters_` holds the integer filters
    `(bits, size, size)` and `history_` the objective by iteration: J, then J1 to J4. In the local form these
    two belong to the global solution that every block starts from.
    """

    def __init__(
        self,
        radius: int = 3,
        *,
        bits: int = Settings.bits,
        atoms: int = Settings.atoms,
        gamma: float = Settings.gamma,
        lambda1: float = Settings.lambda1,
        lambda2: float = Settings.lambda2,
        lambda3: float = Settings.lambda3,
        blocks: int = 8,
        local: bool = False,
        joint: bool = True,
        mirror: bool = True,
        samples: int = 200_000,
        max_iter: int = Settings.max_iter,
        tol: float = Settings.tol,
        random_state: int | None = 0,
    ) -> None:
        self.radius = radius
        self.bits = bits
        self.atoms = atoms
        self.gamma = gamma
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.lambda3 = lambda3
        self.blocks = blocks
        self.local = local
        self.joint = joint
        self.mirror = mirror
        self.samples = samples
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def learn(self, faces: Aligned, people: Array | None) -> Descriptor:
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        if not 1 <= self.radius <= MAX_RADIUS:
            raise DataError(f"radius must be from 1 to {MAX_RADIUS}, not {self.radius}")
        if not 1 <= self.blocks <= min(faces.images.shape[1:]):
            raise DataError(f"images of shape {faces.images.shape[1:]} can't be cut {self.blocks} ways")
        if self.samples < 1:
            raise DataError(f"samples must be at least 1, not {self.samples}")
        rng = np.random.default_rng(self.random_state)
        learned = learn_codes(sample_differences(faces.images, self.radius, self.samples, rng), settings, rng)
        self.filters_, self.history_ = learned.filters, learned.history
        parts = self._adapt(faces.images, learned, settings, rng) if self.local else [_compile(learned)]
        filters, bins, weights = (np.stack(arrays) for arrays in zip(*parts, strict=True))
        encoder = Encoder(filters, bins, weights, int(self.atoms), int(self.blocks))
        return Mirrored(encoder) if self.mirror else encoder

    def _adapt(
        self, images: Bytes, start: Learned, settings: Settings, rng: np.random.Generator
    ) -> list[tuple[Filters, Array, Bytes]]:
        settings = replace(settings, max_iter=min(settings.max_iter, _LOCAL_ITERATIONS))
        count, radius = int(np.ceil(self.samples * _LOCAL_SHARE)), self.radius
        padded = np.pad(images, ((0, 0), (radius, radius), (radius, radius)), mode="edge")
        blocks = regions(images.shape[1:], self.blocks, radius)
        generators = rng.spawn(len(blocks))

        def adapt(block: int) -> tuple[Filters, Array, Bytes]:
            differences = sample_differences(padded[:, *blocks[block]], radius, count, generators[block])
            return _compile(learn_codes(differences, settings, generators[block], start))

        return list(threaded(adapt, range(len(blocks))))


def _compile(learned: Learned) -> tuple[Filters, Array, Bytes]:
    return learned.filters, *vote_table(learned)
