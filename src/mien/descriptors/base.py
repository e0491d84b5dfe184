"""What a fitted descriptor offers."""

from typing import Protocol

from mien._internal.arrays import Floats
from mien.faces.aligned import Aligned


class Descriptor(Protocol):
    """A frozen dataclass of arrays and plain values. Safe to share between threads."""

    def describe(self, faces: Aligned) -> Floats:
        """One row per face. A row does not depend on the other faces."""
