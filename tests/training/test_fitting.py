import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mien
from mien.cli import main
from mien.metrics.projections import Affine
from mien.model.decision import Thresholds
from mien.model.embedding import Embedding
from mien.model.template import Template
from mien.training.adaptation import adapt, recalibrate
from mien.training.blending import blend, encoded, folded, noise_of, projected
from mien.training.comparison import HeldOut, hold_out_photos
from mien.training.faceset import ranks_within
from mien.training.refit import rescaled
from mien.training.sources import Reader
from mien.training.trials import encode_all

STORED = Path(__file__).parents[1] / "stored/0.1.0"


@pytest.fixture(scope="module")
def lit(subset):
    """Harshly lit crops of two groups of people."""
    return subset("yaleb", range(12), 14), subset("yaleb", range(12, 18), 14)


@pytest.fixture(scope="module")
def base():
    return mien.load(detector="none")


@pytest.fixture(scope="module")
def faces(lit, base):
    return Reader(base.finder).read(lit[0])[0]


@pytest.fixture(scope="module")
def strict(base, faces, tmp_path_factory):
    """The file of the bundled model, off centre and with thresholds far too high, so that there is much to gain."""
    accept, path = base.decision.accept, tmp_path_factory.mktemp("strict") / "strict.mien"
    [channel] = base.embedding.channels
    vectors = projected(channel, channel.describe(faces.chips))
    offset = np.random.default_rng(0).normal(0, vectors.std(axis=0)).astype(np.float32)
    embedding = Embedding((folded(channel, Affine(np.eye(len(offset), dtype=np.float32), offset)),))
    decision = replace(base.decision, accept=Thresholds(accept.rates, accept.levels + 6))
    replace(base, embedding=embedding, decision=decision, trained_on=base.trained_on[:0]).save(path)
    return path


@pytest.fixture(scope="module")
def folder(faces):
    return ranks_within(faces.people, np.random.default_rng(0)) < 8


@pytest.fixture(scope="module")
def adapted(faces, folder, strict):
    return adapt(mien.load(strict, detector="none"), faces[folder])


def names(model, enrolled, asked, path):
    """What a gallery of the `enrolled` faces calls each of those `asked` about."""

    def templates(faces):
        vectors = encode_all(model.embedding, faces)
        return [Template(*row, model.fingerprint) for row in zip(vectors, faces.quality, strict=True)]

    with mien.Gallery(path, model) as gallery:
        gallery.add(zip(enrolled.people.tolist(), templates(enrolled), strict=True), force=True)
        return np.array([gallery.identify(template).name or "" for template in templates(asked)])


def test_adapting_names_more_of_the_members_new_photos(adapted, strict, faces, folder, lit, tmp_path):
    new, [strangers] = faces[~folder], Reader(adapted.finder).read(lit[1])
    before = names(mien.load(strict), faces[folder], new, tmp_path / "before") == new.people
    after = names(adapted, faces[folder], new, tmp_path / "after") == new.people
    assert after.mean() > before.mean() + 0.1
    assert (names(adapted, faces[folder], strangers, tmp_path / "strangers") != "").mean() < 0.05


def test_an_adapted_model_is_a_new_embedding_with_its_history(adapted, strict, folder):
    base, again = mien.load(strict), mien.load(adapted.to_bytes())
    [change] = again.card["changes"]
    assert again.fingerprint == adapted.fingerprint != base.fingerprint == change["from"]
    assert again.embedding.bounds == base.embedding.bounds
    assert again.decision.accept.least_rate == base.decision.accept.least_rate
    assert len(again.trained_on) == len(base.trained_on) + folder.sum()
    assert change["after"]["members_named"] > change["before"]["members_named"]


def test_held_out_searches_agree_with_a_gallery(adapted, faces, tmp_path):
    rng, vectors = np.random.default_rng(0), encode_all(adapted.embedding, faces)
    held = hold_out_photos(faces, rng)[0]
    members = set(faces.people[~held])
    searches = HeldOut.of(adapted.embedding, faces, [held], lambda _: vectors, rng).searches
    called, people = names(adapted, faces[~held], faces[held], tmp_path / "club"), faces.people[held]
    known, figures = np.isin(people, list(members)), searches.figures(adapted.decision, len(members))
    assert figures["members_named"] == pytest.approx((called == people)[known].mean(), abs=1e-3)
    assert figures["strangers_named"] == pytest.approx((called != "")[~known].mean(), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_sessions_whole_and_make_everyone_a_stranger_once(faces, seed):
    rng = np.random.default_rng(seed)
    labels = np.unique(faces.people, return_inverse=True)[1]
    uneven = replace(faces, sessions=100 * labels + rng.integers(1 + labels % 5))
    folds = hold_out_photos(uneven, rng)
    assert all(set(uneven.sessions[held]).isdisjoint(uneven.sessions[~held]) for held in folds)
    assert all(sum(held[labels == person].all() for held in folds) == 1 for person in set(labels))
    assert np.any(folds, axis=0).all()


def test_folding_two_maps_into_one_changes_only_the_rounding(base, faces):
    channel = base.embedding.channels[0]
    described = channel.describe(faces.chips)
    vectors = projected(channel, described)
    after = blend(channel, vectors, faces.people)
    expected = encoded(base.embedding, [after.apply(vectors)]).astype(float)
    assert np.linalg.norm(folded(channel, after).encode(described) - expected) < 0.08 * np.linalg.norm(expected)


def test_a_blend_undoes_a_camera_and_leaves_other_directions_alone(base):
    channel, rng = base.embedding.channels[0], np.random.default_rng(0)
    deviation, people = np.sqrt(noise_of(channel)), np.repeat(np.arange(400), 10)
    size, vectors = len(deviation), rng.normal(3, 1, (len(people), len(channel.metric.steps[0].bias[0])))
    vectors[:, :size] *= deviation * np.r_[5, np.ones(size - 1)]  # this camera's noise is five times as large in one
    after = blend(channel, vectors.astype(np.float32), people)
    share, mean_variance = 3600 / (7200 + size), (24 + size) / size
    expected = (1 - share + share * np.r_[25, np.ones(size - 1)] / mean_variance) ** -0.5
    np.testing.assert_allclose(np.diag(after.weights)[:size], expected, rtol=0.06)
    np.testing.assert_array_equal(after.weights[size:, size:], np.eye(vectors.shape[1] - size))
    assert np.abs(after.apply(vectors).mean(axis=0)).max() < 0.06


def test_calibrating_keeps_templates_valid(lit, strict, tmp_path, capsys):
    first = tmp_path / "first.mien"
    command = ["calibrate", str(lit[0]), "--detector", "none", "--far", "0.0001", "--terms", "No resale."]
    assert main([*command, "--model", str(strict), "-o", str(first)]) == 0
    heading, *lines = capsys.readouterr().out.splitlines()
    assert "members named" in heading
    assert [line.split()[0] for line in lines] == ["before", "after", "wrote"]
    old, new = (mien.load(path).info() for path in (strict, first))
    assert old["fingerprints"]["embedding"] == new["fingerprints"]["embedding"]
    assert old["fingerprints"]["decision"] != new["fingerprints"]["decision"]
    assert new["terms"] == [*old["terms"], "No resale."]


def test_a_base_that_accepts_everyone_is_calibrated_but_not_adapted(lit, base, faces, tmp_path, capsys):
    decision = replace(base.decision, posterior=rescaled(base.decision.posterior, 1, 30))
    lax = replace(base, decision=decision, trained_on=base.trained_on[:0], calibrated_on=faces.hashes)
    lax.save(path := tmp_path / "lax.mien")
    output = tmp_path / "new.mien"
    assert main(["train", str(lit[0]), "--from", str(path), "--detector", "none", "-o", str(output), "--json"]) == 1
    out, err = capsys.readouterr()
    refusal = json.loads(out)
    assert set(refusal) == {"before", "after", "error"}
    assert refusal["after"]["true_accepts"] < refusal["before"]["true_accepts"]
    assert "`mien calibrate`" in refusal["error"]
    assert "was calibrated on" in err
    assert not output.exists()
    assert recalibrate(lax, faces).card["changes"][0]["after"]["false_accepts"] < 0.005


@pytest.mark.parametrize(("name", "change"), [("joined", adapt), ("amlbp-gp", recalibrate)])
def test_released_models_can_be_changed(subset, name, change):
    """These models are so small that one stranger named may get the change refused, but its figures still gain."""
    released = mien.load(STORED / f"{name}.mien")
    [faces] = Reader(released.finder).read(subset("orl", range(28, 40), 5))
    try:
        figures = mien.load(change(released, faces).to_bytes()).card["changes"][-1]
    except mien.NoGainError as refusal:
        figures = vars(refusal)
    assert figures["after"]["log_loss"] < figures["before"]["log_loss"]


def test_a_model_is_not_calibrated_on_what_it_learned_from(small):
    with pytest.raises(mien.DataError, match="learned from all of these photos"):
        mien.calibrate(small[0], model=small[1])


def test_too_few_people_are_refused(subset, small):
    with pytest.raises(mien.DataError, match=r"at least 6 .* there are 5"):
        mien.train(subset("orl", range(10, 15), 2), base=small[1])
