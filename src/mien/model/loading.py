"""Open model files, and choose detectors."""

import os
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from mien._internal.arrays import Bytes
from mien._internal.files import PathLike
from mien.errors import MienError, ModelError
from mien.faces.cascade import Cascade
from mien.faces.detection import Detector, Sweep
from mien.faces.finder import FaceFinder, check_choice
from mien.faces.landmarks import LandmarkLocator
from mien.faces.yunet import YuNet
from mien.model import storage
from mien.model.model import Model, Photos
from mien.model.result import Result

BUNDLED = Path(__file__).with_name("default.mien")
_SECTIONS = {"locator", "embedding", "decision", "card", "seen"}
_YUNET = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"


def load(model: PathLike | bytes | None = None, *, detector: PathLike | None = None, face: str = "largest") -> Model:
    """The model in a file or in its bytes. None and `default` are the bundled one.

    detector: `cascade`, `yunet`, `none` or the path of YuNet's ONNX file. The default is `cascade`, or `yunet`
    for a five-point model. face: `largest`, `centre` or `only`.
    """
    check_choice(face)
    parts = _parts(model)
    locator = parts["locator"]
    finder = make_finder(detector, locator) if detector or locator else FaceFinder(_LateYuNet(), None)
    # The file lists the photos that shaped the embedding first, and its card counts them.
    trained = sum(each["photos"] for each in parts["card"]["data"]["embedding"])
    trained_on, calibrated_on = parts["seen"][:trained], parts["seen"][trained:]
    return Model(finder, parts["embedding"], parts["decision"], parts["card"], trained_on, calibrated_on, face)


def _parts(model: PathLike | bytes | None) -> dict[str, Any]:
    if model is None or model == "default":
        return _bundled()
    if model == "":  # most likely a variable that was not set
        raise ModelError("the model's file name is empty")
    name = "the stored model" if isinstance(model, bytes) else os.fspath(model)
    parts = storage.parse(model, "model", name) if isinstance(model, bytes) else _open(name, "model")
    if missing := _SECTIONS - parts.keys():
        raise ModelError(f"{name}: the model file is damaged (it has no {min(missing)})")
    return parts


def verify(
    a: Photos,
    b: Photos,
    *,
    far: float | None = None,
    frr: float | None = None,
    model: PathLike | None = None,
    detector: PathLike | None = None,
    face: str = "largest",
) -> Result:
    """Whether `a` and `b` show one person. See `load` and `Model.compare` for the options."""
    chosen = _default(face) if model is None and detector is None else load(model, detector=detector, face=face)
    return chosen.verify(a, b, far=far, frr=frr)


@cache
def _default(face: str) -> Model:
    return load(face=face)


def make_finder(detector: PathLike | None, locator: LandmarkLocator | None) -> FaceFinder:
    name = os.fspath(detector or ("cascade" if locator else "yunet"))
    if locator is None and name in ("cascade", "none"):
        raise MienError(f"a five-point model is aligned by YuNet's points, so it can't use the detector {name}")
    return FaceFinder(_detector(name), locator)


def load_landmarks(path: PathLike | None = None) -> tuple[LandmarkLocator, dict[str, Any]]:
    """The locator in a file from `mien train-landmarks`, or the bundled one, and its card."""
    if path is None:
        return _bundled()["locator"], _bundled()["card"]["data"]["landmarks"]
    parts = _open(os.fspath(path), "landmarks")
    return parts["locator"], parts["card"]


def save_landmarks(path: PathLike, locator: LandmarkLocator, card: dict[str, Any]) -> None:
    storage.write(path, storage.dump("landmarks", {"locator": locator, "card": card}))


def _open(path: str, kind: str) -> dict[str, Any]:
    return storage.parse(storage.read(path), kind, path)


@cache
def _bundled() -> dict[str, Any]:
    return _open(str(BUNDLED), "model")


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
