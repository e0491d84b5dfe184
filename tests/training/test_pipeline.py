import numpy as np
import pytest

from mien.faces.aligned import Aligned, Crop
from mien.metrics.joint_bayesian import JointBayesian
from mien.model.embedding import Embedding
from mien.model.recipes import RECIPES
from mien.training import pipeline
from mien.training.embedding import scaled_channel
from mien.training.faceset import FaceSet
from mien.training.nuisance import Nuisance, Nuisances


class Pixels:
    def describe(self, faces):
        return faces.images[:, 0, :3].astype(np.float32)


def collection(names, each):
    count = len(names) * each
    images = np.random.default_rng(0).integers(0, 256, (count, 4, 4), np.uint8)
    chips, rows = Aligned(images, np.zeros((count, 5, 2), np.float32)), np.arange(count)
    return FaceSet("people", chips, np.ones((count, 6)), np.repeat(names, each), rows, rows, rows)


def test_nobody_both_teaches_and_calibrates():
    large, overlapping, small = collection(range(44), 30), collection(range(40, 50), 2), collection(range(70, 80), 200)
    [half], [sample], rests = pipeline._share_out([large, overlapping, small], np.random.default_rng(0))
    assert (len(half), set(sample.people)) == (20 * 30, set(half.people))
    assert [len(each) for each in rests] == [24 * 30, len(overlapping), len(small)]
    assert not any(np.isin(each.people, half.people).any() for each in rests)


def test_a_teachers_nuisance_is_its_covariance_within_people(monkeypatch):
    monkeypatch.setattr(Crop, "cut", lambda _, chips: chips)
    faces = collection(list("abc"), 50)
    nuisances = Nuisances(faces.chips, faces.people, [faces], np.random.default_rng(0), made_up=False)
    [nuisance] = nuisances.under(Pixels(), Crop(4, 4, 1, 1), None)
    kept = nuisance.without(np.array(["c"]))
    expected = np.mean([np.cov(rows.T, bias=True) for rows in Pixels().describe(faces.chips).reshape(3, 50, 3)[:2]], 0)
    np.testing.assert_allclose(kept.T @ kept, nuisance.weight * expected, rtol=1e-4, atol=0.01)
    assert not len(Nuisance(kept, np.zeros(100), 1.0).without(np.zeros(1)))


def test_a_twin_that_learned_from_fewer_people_scores_strangers_on_the_same_scale():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(500), 3)
    x = (rng.normal(size=(500, 200))[people] * np.geomspace(2, 0.05, 200) + rng.normal(size=(1500, 200))).astype("f4")

    def spread(count):
        metric = JointBayesian(150, size=60, conditions=8).fit(x[:count], people[:count]).metric_
        channel = scaled_channel(RECIPES["default"].channels[0], Pixels(), metric, x[:count])
        vectors = channel.encode(x[1200::3]).astype(np.float32)
        return Embedding((channel,)).similarity.matrix(vectors, vectors)[np.triu_indices(100, 1)].std(axis=0)

    assert spread(900) == pytest.approx(spread(1200), rel=0.04)
