"""Choose a detector, and read or fetch its weights."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from mien._internal.arrays import Bytes
from mien._internal.files import PathLike
from mien.errors import MienError, ModelError
from mien.faces.cascade import Cascade
from mien.faces.detection import Detector, Sweep
from mien.faces.finder import FaceFinder
from mien.faces.landmarks import LandmarkLocator
from mien.faces.yunet import YuNet
from mien.model import storage

_YUNET = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"


def make_finder(detector: PathLike | None, locator: LandmarkLocator | None) -> FaceFinder:
    """The default detector is `cascade`, or `yunet` for a five-point model, which has no locator."""
    if not detector and locator is None:
        return FaceFinder(_LateYuNet(), None)
    name = os.fspath(detector or "cascade")
    if locator is None and name in ("cascade", "none"):
        raise MienError(f"a five-point model is aligned by YuNet's points, so it can't use the detector {name}")
    return FaceFinder(_detector(name), locator)


def _detector(name: str) -> Detector | None:
    if name in ("cascade", "none"):
        return Cascade() if name == "cascade" else None
    if name != "yunet" and not name.lower().endswith(".onnx"):
        raise MienError(f"detector must be cascade, yunet, none or an .onnx file, not {name!r}")
    return _read_yunet(_fetch_yunet() if name == "yunet" else name)


def _read_yunet(path: str) -> YuNet:
    return YuNet(storage.read(path), path)


class _LateYuNet:
    """Fetched at the first photo, so that a five-point model's card and gallery can be managed offline."""

    @cached_property
    def _fetched(self) -> YuNet:
        return _read_yunet(_fetch_yunet())

    def sweeps(self, grey: Bytes) -> Iterator[Sweep]:
        return self._fetched.sweeps(grey)

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the weights with the model, and download nothing."""
        return YuNet, (self._fetched.onnx, self._fetched.name)


def _fetch_yunet() -> str:
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError as error:
        raise ModelError(
            "the detector yunet needs `pip install 'mien[yunet]'`, or the path of its .onnx file"
        ) from error
    cached = try_to_load_from_cache(*_YUNET)
    try:
        return cached if isinstance(cached, str) else hf_hub_download(*_YUNET)
    except Exception as error:  # the hub's client raises errors of several libraries
        raise ModelError(
            f"can't download {_YUNET[1]} from {_YUNET[0]} on Hugging Face; give its path as the detector"
        ) from error
