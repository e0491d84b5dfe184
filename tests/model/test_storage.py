import dataclasses
import importlib
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
from portraits import COLLINS, HOPPER, head, retaken

import mien
from mien.faces.aligned import Aligned
from mien.images import load_image
from mien.model import storage
from mien.model.loading import BUNDLED, load_landmarks, save_landmarks
from mien.model.recipes import RECIPES

CHANNELS = [channel for recipe in RECIPES.values() for channel in recipe.channels]
# One of each kind. Other options change the arrays, not the classes that hold them.
DESCRIPTORS = {
    "-".join([each.descriptor.trainer, *(each.descriptor.options.get(key, "") for key in ("feature", "canvas"))]): each
    for each in CHANNELS
}
METRICS = {each.metric.trainer: each.metric for each in CHANNELS}
SMALL = {"samples": 2000, "bits": 4, "atoms": 8, "max_iter": 2, "iterations": 2, "words": 8, "cell_size": 4}


def small(stage):
    trainer = stage.build(0)
    return trainer.set_params(**{key: value for key, value in SMALL.items() if key in trainer.get_params()})


def stored(value):
    return storage.parse(storage.dump("test", {"value": value}), "test", "test")["value"]


@pytest.fixture(scope="module")
def chips():
    finder = mien.load().finder
    photos = [load_image(retaken(path, take)) for path in (HOPPER, COLLINS) for take in range(2)]
    each = [finder.align(photo, finder.one(photo)[0]) for photo in photos]
    return Aligned(np.concatenate([chip.images for chip in each]), np.concatenate([chip.landmarks for chip in each]))


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_every_recipes_descriptor_survives(chips, name):
    faces = DESCRIPTORS[name].crop.cut(chips)
    descriptor = small(DESCRIPTORS[name].descriptor).fit(faces).descriptor_
    np.testing.assert_array_equal(stored(descriptor).describe(faces[:1]), descriptor.describe(faces[:1]))


@pytest.mark.parametrize("name", METRICS)
def test_every_recipes_metric_survives(name):
    x = np.random.default_rng(0).normal(size=(40, 12)).astype(np.float32)
    metric = small(METRICS[name]).fit(x, np.arange(40) // 4).metric_
    before, after = (each.similarity.matrix(each.project(x), each.project(x)) for each in (metric, stored(metric)))
    np.testing.assert_array_equal(before, after)


def test_every_storable_name_is_a_frozen_dataclass():
    for name, module in storage._CLASSES.items():
        assert getattr(importlib.import_module(module), name).__dataclass_params__.frozen


def test_a_saved_model_is_the_same_model(tmp_path):
    model = mien.load()
    model.save(tmp_path / "copy.mien")
    copy = mien.load(tmp_path / "copy.mien")
    assert copy.info() == model.info()
    assert copy.to_bytes() == model.to_bytes()
    assert copy.verify(head(HOPPER), head(COLLINS)) == model.verify(head(HOPPER), head(COLLINS))


def test_fingerprints_follow_their_own_parts():
    model = mien.load()
    first, *rest = model.embedding.channels
    embedding = dataclasses.replace(model.embedding, channels=(dataclasses.replace(first, step=first.step * 2), *rest))
    retrained = dataclasses.replace(model, embedding=embedding)
    recalibrated = dataclasses.replace(model, decision=dataclasses.replace(model.decision, usual_deviation=9.0))
    old, template = model.info()["fingerprints"], model.embed(head(HOPPER))
    assert [key for key in old if retrained.info()["fingerprints"][key] != old[key]] == ["embedding"]
    assert [key for key in old if recalibrated.info()["fingerprints"][key] != old[key]] == ["decision"]
    assert recalibrated.compare(template, template)
    with pytest.raises(mien.ModelError, match="embed the photo again"):
        retrained.compare(template, template)


@pytest.fixture
def with_a_new_field(monkeypatch):
    """Call it to give every stored class one more field, with a default, as a later version might."""

    def grow():
        for name, path in storage._CLASSES.items():
            module = importlib.import_module(path)
            field = "added_later", int, 0
            grown = dataclasses.make_dataclass(name, [field], bases=(getattr(module, name),), frozen=True)
            grown.__module__ = path
            monkeypatch.setattr(module, name, grown)

    return grow


def test_a_new_field_changes_no_fingerprint_of_an_older_file(with_a_new_field):
    content = mien.load().to_bytes()
    before = mien.load(content).info()["fingerprints"]
    with_a_new_field()
    model = mien.load(content)
    assert model.embedding.added_later == 0
    assert model.to_bytes() == content
    parts = pickle.loads(pickle.dumps({"embedding": model.embedding, "decision": model.decision}))
    for same in (model, dataclasses.replace(model, face="only"), dataclasses.replace(model, **parts)):
        assert same.info()["fingerprints"] == before
    recalibrated = dataclasses.replace(model, decision=dataclasses.replace(model.decision, added_later=1))
    reopened = mien.load(recalibrated.to_bytes())
    assert reopened.fingerprint == before["embedding"]
    assert reopened.decision.added_later == 1
    assert reopened.info()["fingerprints"] == recalibrated.info()["fingerprints"] != before


def with_header(**header):
    return safetensors.numpy.save({}, {"mien": json.dumps({"version": 1, "kind": "model"} | header)})


FOREIGN = {"locator": {"class": "Path", "fields": {}}}
DAMAGE = {
    "empty": (lambda good: b"", "not a mien model"),
    "photo": (lambda good: HOPPER.read_bytes(), "not a mien model"),
    "pickle": (lambda good: pickle.dumps({}), "not a mien model"),
    "other weights": (lambda good: safetensors.numpy.save({"w": np.ones(3)}), "not a mien model"),
    "cut short": (lambda good: good[:-100], "damaged"),
    "one bit": (lambda good: good[:-1] + bytes([good[-1] ^ 1]), "checksum"),
    "newer": (lambda good: with_header(version=storage.FORMAT_VERSION + 1), "newer mien"),
    "unknown class": (lambda good: with_header(sections=FOREIGN, checksum=storage._digest(FOREIGN, {})), "damaged"),
    "no sections": (lambda good: storage.dump("model", {}), "damaged"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_bad_file_is_refused_and_left_alone(tmp_path, kind):
    spoil, message = DAMAGE[kind]
    content, path = spoil(mien.load().to_bytes()), tmp_path / "bad.mien"
    path.write_bytes(content)
    with pytest.raises(mien.ModelError, match=f"bad.mien: .*{message}"):
        mien.load(path)
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]


def test_a_landmark_file_is_not_a_model(tmp_path):
    locator, card = load_landmarks()
    save_landmarks(tmp_path / "points.mien", locator, card)
    assert storage.fingerprint(load_landmarks(tmp_path / "points.mien")) == storage.fingerprint((locator, card))
    with pytest.raises(mien.ModelError, match="is a landmarks file"):
        mien.load(tmp_path / "points.mien")


def test_an_empty_name_does_not_mean_the_bundled_model():
    with pytest.raises(mien.ModelError):
        mien.verify(HOPPER, HOPPER, model="")


def test_the_bundled_model_is_the_same_from_its_bytes():
    assert mien.load(BUNDLED.read_bytes()).fingerprint == mien.load().fingerprint
