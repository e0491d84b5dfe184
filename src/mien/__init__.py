"""Face verification on any CPU, with answers that say how sure they are.

Names are imported when first used, so that `import mien` and `mien --help` are instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

from mien.errors import (
    DataError,
    GalleryError,
    GalleryUnavailableError,
    ImageError,
    MienError,
    ModelError,
    NoFaceError,
    NoGainError,
    SeveralFacesError,
)

if TYPE_CHECKING:
    from mien.collection.auditing import audit as audit
    from mien.collection.clustering import cluster as cluster
    from mien.collection.finding import find as find
    from mien.faces.finder import Face as Face
    from mien.gallery.gallery import Gallery as Gallery
    from mien.model.explanation import Explanation as Explanation
    from mien.model.explanation import explain as explain
    from mien.model.loading import load as load
    from mien.model.loading import verify as verify
    from mien.model.model import Model as Model
    from mien.model.result import Result as Result
    from mien.model.template import Template as Template
    from mien.model.template import Templates as Templates
    from mien.tracking.streams import track as track
    from mien.training.detector import train_detector as train_detector
    from mien.training.fitting import calibrate as calibrate
    from mien.training.landmarks import train_landmarks as train_landmarks
    from mien.training.train import train as train

__version__ = "0.2.0"

_LAZY = {
    "Explanation": "mien.model.explanation",
    "Face": "mien.faces.finder",
    "Gallery": "mien.gallery.gallery",
    "Model": "mien.model.model",
    "Result": "mien.model.result",
    "Template": "mien.model.template",
    "Templates": "mien.model.template",
    "audit": "mien.collection.auditing",
    "cluster": "mien.collection.clustering",
    "find": "mien.collection.finding",
    "track": "mien.tracking.streams",
    "explain": "mien.model.explanation",
    "load": "mien.model.loading",
    "calibrate": "mien.training.fitting",
    "train": "mien.training.train",
    "train_detector": "mien.training.detector",
    "train_landmarks": "mien.training.landmarks",
    "verify": "mien.model.loading",
}
__all__ = [
    "DataError",
    "GalleryError",
    "GalleryUnavailableError",
    "ImageError",
    "MienError",
    "ModelError",
    "NoFaceError",
    "NoGainError",
    "SeveralFacesError",
]
__all__ += _LAZY


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
