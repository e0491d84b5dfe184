import json

import numpy as np
import pytest

import mien
from mien.cli import main
from mien.training.blending import Blend, blended, folded, projected
from mien.training.figures import measure
from mien.training.sources import Reader
from mien.training.trials import trials_of


@pytest.fixture(scope="module")
def lit(subset):
    """Harshly lit crops of two groups of people."""
    return subset("yaleb", range(8), 14), subset("yaleb", range(8, 14), 14)


@pytest.fixture(scope="module")
def adapted(lit, small):
    return mien.train(lit[0], base=small[1], detector="none", terms=["No resale."])


@pytest.fixture(scope="module")
def strangers(lit, adapted):
    return Reader(adapted.finder).read(lit[1])[0]


def figures(model, faces):
    return measure(model.decision, trials_of(model.embedding, faces, np.random.default_rng(0)))


def test_adapting_helps_other_people_from_the_same_camera(adapted, small, strangers):
    before, after = figures(mien.load(small[1]), strangers), figures(adapted, strangers)
    assert after["eer"] < before["eer"]
    assert after["log_loss"] < before["log_loss"]


def test_an_adapted_model_is_a_new_embedding_with_its_history(adapted, small):
    base, again = mien.load(small[1]), mien.load(adapted.to_bytes())
    assert again.fingerprint == adapted.fingerprint != base.fingerprint
    assert again.embedding.bounds == base.embedding.bounds
    assert again.card["terms"] == [*base.card["terms"], "No resale."]
    assert again.card["changes"][0]["from"] == base.fingerprint
    assert np.array_equal(again.trained_on[-18:], base.seen)


def test_folding_two_maps_into_one_changes_only_the_rounding(strangers):
    channel = mien.load().embedding.channels[0]
    described = channel.describe(strangers.chips)
    vectors = projected(channel, described)
    metric = blended(channel, vectors, strangers.people, Blend(2.0, 1.0))
    expected = metric.project(vectors)
    assert np.linalg.norm(folded(channel, metric).metric.project(described) - expected) < 0.05 * np.linalg.norm(
        expected
    )


def test_a_blend_of_nothing_only_moves_the_mean(strangers):
    channel = mien.load().embedding.channels[0]
    vectors, size = projected(channel, channel.describe(strangers.chips)), [*channel.metric.similarity.starts, None][1]
    metric = blended(channel, vectors, strangers.people, Blend(0.0, 0.0))
    new = metric.project(vectors)
    vectors[:, :size] -= vectors[:, :size].mean(axis=0)
    old = channel.metric.steps[1].apply(vectors)
    expected = channel.metric.similarity.matrix(old, old)
    np.testing.assert_allclose(metric.similarity.matrix(new, new), expected, atol=0.01 * np.ptp(expected))


def test_calibrating_keeps_templates_valid_and_will_not_repeat_itself(lit, small, tmp_path, capsys):
    first, second = tmp_path / "first.mien", tmp_path / "second.mien"
    command = ["calibrate", str(lit[0]), "--detector", "none"]
    assert main([*command, "--model", str(small[1]), "-o", str(first)]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == ["before", "after", "wrote"]
    old, new = (mien.load(path).info()["fingerprints"] for path in (small[1], first))
    assert old["embedding"] == new["embedding"]
    assert old["decision"] != new["decision"]

    assert main([*command, "--model", str(first), "-o", str(second), "--json"]) == 1
    out, err = capsys.readouterr()
    assert set(json.loads(out)) == {"before", "after", "error"}
    assert "flatters" in err
    assert "made no model" in err
    assert not second.exists()


def test_a_model_is_not_calibrated_on_what_it_learned_from(small):
    with pytest.raises(mien.DataError, match="learned from all of these photos"):
        mien.calibrate(small[0], model=small[1])


def test_too_few_people_are_refused(subset, small):
    with pytest.raises(mien.DataError, match=r"at least 6 .* there are 5"):
        mien.train(subset("orl", range(10, 15), 2), base=small[1])
