"""Open model files."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from mien._internal.files import PathLike
from mien.errors import ModelError
from mien.faces.finder import check_choice
from mien.faces.landmarks import LandmarkLocator
from mien.model import storage
from mien.model.detectors import make_finder
from mien.model.inputs import Photos
from mien.model.model import Model
from mien.model.result import Result

BUNDLED = Path(__file__).with_name("default.mien")
_SECTIONS = "locator", "embedding", "decision", "card", "trained_on", "calibrated_on"


def load(model: PathLike | bytes | None = None, *, detector: PathLike | None = None, face: str = "largest") -> Model:
    """The model in a file or in its bytes. None and `default` are the bundled one.

    detector: `cascade`, `yunet`, `none` or the path of YuNet's ONNX file. The default is `cascade`, or `yunet`
    for a five-point model. face: `largest`, `centre` or `only`.
    """
    check_choice(face)
    parts = _parts(model)
    locator = parts["locator"]
    finder = make_finder(detector, locator)
    loaded = Model(finder, *(parts[name] for name in _SECTIONS[1:]), face=face)  # type: ignore[misc]
    if "seen" in parts:
        object.__setattr__(loaded, "format_version", 1)
    return loaded


def _parts(model: PathLike | bytes | None) -> dict[str, Any]:
    if model is None or model == "default":
        return _bundled()
    if model == "":  # most likely a variable that was not set
        raise ModelError("the model's file name is empty")
    name = "the stored model" if isinstance(model, bytes) else os.fspath(model)
    parts = storage.parse(model, "model", name) if isinstance(model, bytes) else _open(name, "model")
    if "seen" in parts:  # format 1 lists the photos that shaped the embedding first, and its card counts them
        trained = sum(each["photos"] for each in parts["card"]["data"]["embedding"])
        parts |= {"trained_on": parts["seen"][:trained], "calibrated_on": parts["seen"][trained:]}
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


def load_landmarks(path: PathLike | None = None) -> tuple[LandmarkLocator, dict[str, Any]]:
    """The locator in a file from `mien train-landmarks`, or the bundled one, and its card."""
    if path is None:
        return _bundled()["locator"], _bundled()["card"]["data"]["landmarks"]
    parts = _open(os.fspath(path), "landmarks")
    return parts["locator"], parts["card"]


def save_landmarks(path: PathLike, locator: LandmarkLocator, card: dict[str, Any], *, overwrite: bool = False) -> None:
    storage.write(path, storage.dump("landmarks", {"locator": locator, "card": card}), overwrite=overwrite)


def _open(path: str, kind: str) -> dict[str, Any]:
    return storage.parse(storage.read(path), kind, path)


@cache
def _bundled() -> dict[str, Any]:
    return _parts(BUNDLED)
