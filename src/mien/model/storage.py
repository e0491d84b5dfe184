"""The model file: a safetensors file whose metadata describes, in JSON, how its arrays make up objects.

Only the classes named here can be built, so opening a file runs none of its content.

An object that was read from a file remembers the fields that the file gave it, and is fingerprinted and saved from
those alone. So a class can gain a field with a default, and older files keep their fingerprints and their templates.
The default must therefore behave as the class did before it had the field.
"""

import dataclasses
import hashlib
import importlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from mien._internal.arrays import Array
from mien._internal.files import Kind, PathLike, writing
from mien.errors import ModelError

FORMAT_VERSION = 2
MAX_BYTES = 4 * 10**9

# The names in files, by the module that holds each class today. A class may move; its name and fields stay.
_MODULES = {
    "mien.descriptors.baselines.codebook": "Codebook",
    "mien.descriptors.baselines.gabor": "GaborJets",
    "mien.descriptors.baselines.gradients": "GridSift LandmarkSift OrientedGradients",
    "mien.descriptors.baselines.patterns": "UniformPatterns CentreSymmetricPatterns FourPatchPatterns LandmarkPatterns",
    "mien.descriptors.patches.canvases": "Rigid Frontal",
    "mien.descriptors.patches.cells": "CodeCells GradientCells",
    "mien.descriptors.patches.descriptor": "Level Patches",
    "mien.descriptors.slbfle.encoder": "Encoder",
    "mien.descriptors.slbfle.mirrored": "Mirrored",
    "mien.faces.aligned": "Crop",
    "mien.faces.cascade": "Cascade Cutoffs",
    "mien.faces.check": "FaceCheck",
    "mien.faces.perceptron": "Perceptron",
    "mien.faces.trees": "Trees",
    "mien.faces.landmarks": "View Step Windows StageStep Stage Judge LandmarkLocator",
    "mien.gp.kernels": "Basis Mixture",
    "mien.gp.posterior": "Posterior",
    "mien._internal.linear": "Linear",
    "mien.metrics.appraisal": "Appraisal",
    "mien.metrics.base": "Metric Population Similarity",
    "mien.metrics.ddml": "Network",
    "mien.metrics.projections": "Affine Normalise",
    "mien.model.decision": "Decision Inputs Thresholds",
    "mien.model.embedding": "Channel Embedding",
}
_CLASSES = {name: module for module, names in _MODULES.items() for name in names.split()}
_READ = "_fields_as_read"  # an attribute and not a field: pickling keeps it, and `dataclasses.replace` drops it


def fingerprint(value: object) -> str:
    """Sixteen hexadecimal digits that change whenever anything stored of `value` does."""
    arrays: dict[str, Array] = {}
    return _digest(_flatten(value, "", arrays), arrays)


def dump(kind: str, sections: Mapping[str, object]) -> bytes:
    arrays: dict[str, Array] = {}
    trees = {name: _flatten(section, name, arrays) for name, section in sections.items()}
    header = {"version": FORMAT_VERSION, "kind": kind, "sections": trees, "checksum": _digest(trees, arrays)}
    return safetensors.numpy.save(arrays, {"mien": json.dumps(header, sort_keys=True)})


def output_kind(kind: str) -> Kind:
    """A model replaces only a model, and landmarks only landmarks."""
    return Kind(f"a mien {kind} file", lambda path: _header(read(path))["kind"] == kind, private=False)


def write(path: PathLike, content: bytes, *, overwrite: bool = False) -> None:
    with writing(path, output_kind(_header(content)["kind"]), overwrite=overwrite) as stream:
        stream.write(content)


def read(path: PathLike) -> bytes:
    path = Path(path)
    if not path.is_file():
        raise ModelError(f"{path}: {'is not a file' if path.exists() else 'no such model file'}")
    if path.stat().st_size > MAX_BYTES:
        raise ModelError(f"{path}: larger than any model ({MAX_BYTES // 10**9} GB)")
    return path.read_bytes()


def parse(content: bytes, kind: str, name: str) -> dict[str, Any]:
    """The sections of a file of this `kind`. `name` is what messages call it."""
    try:
        header = _header(content)
        newer, found = header["version"] > FORMAT_VERSION, header["kind"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelError(f"{name}: not a mien model file, or damaged") from error
    if newer:
        raise ModelError(f"{name}: has format version {header['version']}, which needs a newer mien")
    if found != kind:
        raise ModelError(f"{name}: is a {found} file, not a {kind} file")
    try:
        arrays = safetensors.numpy.load(content)
        if _digest(header["sections"], arrays) != header["checksum"]:
            raise ValueError("its checksum is wrong")
        return {section: _build(tree, arrays) for section, tree in header["sections"].items()}
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{name}: the model file is damaged ({error})") from error


def _header(content: bytes) -> Any:
    """safetensors gives metadata only for files on disk. It is in the JSON that follows an 8-byte length."""
    return json.loads(json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]["mien"])


def _digest(tree: object, arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(tree, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()[:16]


def _flatten(value: object, path: str, arrays: dict[str, Array]) -> object:
    if isinstance(value, np.ndarray):
        arrays[path] = np.asarray(value, order="C")
        return {"array": path}
    if isinstance(value, tuple):
        return [_flatten(item, f"{path}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {"json": value}
    if dataclasses.is_dataclass(value):
        if type(value).__name__ not in _CLASSES:
            raise ModelError(f"a {type(value).__name__} can't be stored in a model file")
        fields = {name: _flatten(item, f"{path}.{name}", arrays) for name, item in _stored_fields(value).items()}
        return {"class": type(value).__name__, "fields": fields}
    return value.item() if isinstance(value, np.generic) else value


def _stored_fields(value: Any) -> dict[str, object]:
    today = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return getattr(value, _READ, today)


def _build(tree: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(tree, list):
        return tuple(_build(item, arrays) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "class" not in tree:
        return arrays[tree["array"]] if "array" in tree else tree["json"]
    build = getattr(importlib.import_module(_CLASSES[tree["class"]]), tree["class"])
    fields = {field: _build(item, arrays) for field, item in tree["fields"].items()}
    built = build(**fields)
    object.__setattr__(built, _READ, fields)
    return built
