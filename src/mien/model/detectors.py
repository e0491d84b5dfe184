"""Choose a detector, and read or fetch its weights."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from mien._internal.files import PathLike
from mien.errors import MienError, ModelError
from mien.faces.cascade import Cascade
from mien.faces.detection import Sweep
from mien.faces.finder import FaceFinder
from mien.faces.landmarks import LandmarkLocator
from mien.faces.pyramid import Pyramid
from mien.faces.yunet import YuNet
from mien.model import storage

BUNDLED = Path(__file__).with_name("detector.mien")
_YUNET = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
_YUNET_REVISION = "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
_YUNET_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"


def make_finder(detector: PathLike | None, locator: LandmarkLocator | None) -> FaceFinder:
    """The default detector is `cascade`, or `yunet` for a five-point model, which has no locator."""
    if not detector and locator is None:
        return FaceFinder(_LateYuNet(), None)
    name = os.fspath(detector or "cascade")
    if name == "yunet" or name.lower().endswith(".onnx"):
        return FaceFinder(load_yunet(name), locator, load_cascade()[0] if locator else None)
    if name not in ("cascade", "none") and not name.lower().endswith(".mien"):
        raise MienError(f"detector must be cascade, yunet, none, or an .onnx or .mien file, not {name!r}")
    if locator is None:
        raise MienError(f"a five-point model is aligned by YuNet's points, so it can't use the detector {name}")
    cascade, _ = load_cascade(None if name in ("cascade", "none") else name)
    return FaceFinder(None if name == "none" else cascade, locator, cascade)


def load_cascade(path: PathLike | None = None) -> tuple[Cascade, dict[str, Any]]:
    """The detector in a file from `mien train-detector`, or the bundled one, and its card."""
    if path is None:
        return _bundled()
    parts = storage.parse(storage.read(path), "detector", os.fspath(path))
    cascade = parts.get("cascade")
    if not isinstance(cascade, Cascade) or "card" not in parts:
        raise ModelError(f"{path}: the detector file is damaged (it has no cascade or no card)")
    return cascade, parts["card"]


def save_cascade(path: PathLike, cascade: Cascade, card: dict[str, Any], *, overwrite: bool = False) -> None:
    storage.write(path, storage.dump("detector", {"cascade": cascade, "card": card}), overwrite=overwrite)


@cache
def _bundled() -> tuple[Cascade, dict[str, Any]]:
    return load_cascade(BUNDLED)


def load_yunet(name: PathLike = "yunet") -> YuNet:
    """YuNet from its ONNX file or, for `yunet`, from Hugging Face."""
    if name != "yunet":
        return YuNet(storage.read(name), os.fspath(name))
    yunet = load_yunet(_fetch_yunet())
    if hashlib.sha256(yunet.onnx).hexdigest() != _YUNET_SHA256:
        raise ModelError(f"{Path(yunet.name).resolve()}: the download has the wrong SHA-256; delete it and try again")
    return yunet


class _LateYuNet:
    """Fetched at the first photo, so that a five-point model's card and gallery can be managed offline."""

    @cached_property
    def _fetched(self) -> YuNet:
        return load_yunet()

    @property
    def sure(self) -> float:
        return self._fetched.sure

    def sweeps(self, pyramid: Pyramid, turns: int, hasty: bool = False) -> Iterator[Sweep]:
        return self._fetched.sweeps(pyramid, turns, hasty)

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
    cached = try_to_load_from_cache(*_YUNET, revision=_YUNET_REVISION)
    try:
        return cached if isinstance(cached, str) else hf_hub_download(*_YUNET, revision=_YUNET_REVISION)
    except Exception as error:  # the hub's client raises errors of several libraries
        raise ModelError(
            f"can't download {_YUNET[1]} from {_YUNET[0]} on Hugging Face; give its path as the detector"
        ) from error
