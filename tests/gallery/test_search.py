from dataclasses import asdict, replace

import numpy as np
import pytest
from members import again, numbered, real, strangers

import mien
from mien.gallery import identification
from mien.gallery.codes import EMPTY, SCANNED_WORDS, Coder, empty_blocks
from mien.gallery.index import _highest
from mien.gallery.members import Nearest
from mien.model import search
from mien.model.decision import Thresholds


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    templates = strangers(3000)
    with mien.Gallery(tmp_path_factory.mktemp("crowd") / "crowd.db") as gallery:
        gallery.add(numbered(templates), force=True)
        yield gallery, templates


def test_the_scan_equals_the_product_with_the_decoded_vectors():
    coder, query = Coder.of(mien.load().embedding), real().vector
    signs, scales, own = coder.encode(mien.Templates.of(strangers(256)).vectors)
    blocks = empty_blocks(1)
    blocks["signs"], blocks["scales"], blocks["own"] = signs.T, scales.T, own
    decoded = (2.0 * np.unpackbits(signs[..., None].view(np.uint8), axis=-1) - 1) * scales[..., None] / 4
    weights = ((coder._scaled(query) * coder.similarity.cross / coder.steps)[coder.dimensions] * coder.real)[
        list(coder.groups)
    ]
    levels = np.linspace(-1, 1, 16) * np.abs(weights).max(axis=1)[:, None, None]
    nudged = weights[..., None] + 1e-6 * levels[..., -1:]  # zero lies halfway between two levels, and goes up
    rounded = np.take_along_axis(levels[:, 0], np.abs(levels - nudged).argmin(axis=-1), axis=1)
    expected = (decoded * rounded)[:, :SCANNED_WORDS].sum(axis=(1, 2)) + own
    np.testing.assert_allclose(coder.estimate(query, blocks), expected, atol=1e-4)
    unrounded, slots = (decoded * weights).sum(axis=(1, 2)) + own, np.arange(3, 256, 7)
    np.testing.assert_allclose(coder.refine(query, blocks, slots), unrounded[slots], atol=1e-4)


@pytest.mark.parametrize(("size", "count"), [(5, 9), (256, 3), (256, 200), (999, 5), (25_600, 40)])
def test_the_highest_scores_come_with_their_ties_and_without_empty_slots(size, count):
    rng = np.random.default_rng(0)
    scores = np.where(rng.random(size) < 0.4, EMPTY, rng.normal(0, 30, size).round()).astype(np.float32)
    expected = (scores >= np.sort(scores)[-count:][0]) & (scores > EMPTY)
    np.testing.assert_array_equal(_highest(scores, count), np.flatnonzero(expected))


def test_search_keeps_the_top_hit_of_exact_search(crowd):
    gallery, templates = crowd
    members, queries = mien.Templates.of(templates), mien.Templates.of([real(), *strangers(60, 1)])
    exact = gallery.model.embedding.similarity.fused.matrix(queries.vectors * np.float32(1), members.vectors * 1.0)
    for query, hit in zip(queries, exact[..., 0].argmax(axis=1), strict=True):
        assert f"member {hit:05}" in [each.name for each in gallery.identify(query, top=20).candidates]


def test_members_get_their_name_and_strangers_none(crowd):
    gallery, templates = crowd
    assert [gallery.identify(again(templates[row]), 0.5).name for row in (0, 2999)] == ["member 00000", "member 02999"]
    answers = [gallery.identify(each) for each in strangers(50, 2)]
    assert not any(answers)
    assert {(each.members, len(each.candidates), bool(each.reason)) for each in answers} == {(3000, 5, True)}


def test_many_faces_at_once_get_the_answers_of_each_alone(crowd):
    gallery, templates = crowd
    faces = [*strangers(30, 2), *(again(templates[row]) for row in range(6)), templates[7]]
    for together, face in zip(gallery.identify_each(faces, 0.2), faces, strict=True):
        alone = gallery.identify(face, 0.2)
        assert replace(together, candidates=()) == replace(alone, candidates=())
        for one, other in zip(together.candidates, alone.candidates, strict=True):
            assert asdict(one) == pytest.approx(asdict(other), abs=1e-9)


def test_order_of_enrolment_changes_nothing(tmp_path):
    entries = numbered(strangers(700))
    entries += [(name, again(template, seed)) for name, template in entries[:20] for seed in range(3)]
    with mien.Gallery(tmp_path / "a.db") as a, mien.Gallery(tmp_path / "b.db") as b:
        a.add(entries, force=True)
        b.enroll("passing through", real())
        for part in np.array_split(np.random.default_rng(0).permutation(len(entries)), 5):
            b.add((entries[row] for row in part), force=True)
        b.remove("passing through")
        for query in [again(entries[3][1], 9), *strangers(10, 3)]:
            assert a.identify(query) == b.identify(query)


def test_two_close_members_give_no_name(tmp_path):
    with mien.Gallery(tmp_path / "g.db") as gallery:
        gallery.enroll("Ann", again(real(), 1))
        assert gallery.identify(real()).name == "Ann"
        gallery.enroll("Bea", again(real(), 2), force=True)
        answer = gallery.identify(real(), top=1)
    assert (answer.name, "Ann" in answer.reason, "Bea" in answer.reason) == (None, True, True)


def test_the_threshold_rises_with_the_size():
    model, template = mien.load(), strangers(1)[0]
    nearest = Nearest(["Ann"], mien.Templates.of([again(template)]))
    named = [bool(identification.decide(model, [template], [nearest], size, None, 5)[0]) for size in (1, 10**40)]
    assert named == [True, False]


def test_the_posterior_follows_bayes_rule():
    ratios, prior = np.array([900, 50, 0.1]), 0.5 / 300
    expected = prior * ratios / (0.5 + prior * ratios.sum())
    assert identification.posteriors(np.log(ratios), 300) == pytest.approx(expected)
    assert identification.posteriors(np.array([2000.0, 2000.0]), 2) == pytest.approx([0.5, 0.5])


def test_a_refusal_offers_a_claim_only_if_it_would_pass():
    model, (template, stranger) = mien.load(), strangers(2)
    nearest = Nearest(["Ann"], mien.Templates.of([again(template)]))
    answers = identification.decide(model, [template, stranger], [nearest] * 2, 10**200, None, 5)
    assert [("claimed name" in each.advice, "another photo" in each.advice) for each in answers] == [(1, 1), (0, 1)]


def test_extrapolation_is_continuous_and_never_slower_than_a_likelihood_ratio():
    rates = np.array([1e-4, 1e-3, 1e-2, 1e-1])
    table = Thresholds(rates, np.array([[np.nan, 3, 2, 1], [np.nan, 12, 7, 2]]))
    assert search.levels(table, 1e-2) == pytest.approx([2, 7])
    assert search.levels(table, 0.99999e-3) == pytest.approx([3, 12], abs=1e-3)
    assert search.levels(table, 1e-4) == pytest.approx([3 + np.log(10), 17])


def test_a_calibration_too_small_to_verify_is_not_extrapolated():
    table = Thresholds(np.array([1e-3, 1e-2, 1e-1]), np.array([[np.nan, 2, 1], [np.nan, 7, 2]]))
    assert np.isinf(search.levels(table, 1e-3)).all()


def test_real_members_and_strangers(data, tmp_path):
    people = [sorted(folder.iterdir()) for folder in sorted(data("orl").glob("s*"))[:20]]
    with mien.Gallery(tmp_path / "g.db") as gallery:
        for number, photos in enumerate(people[:10]):
            gallery.enroll(str(number), photos[:3])
        names = [gallery.identify(photos[5]).name for photos in people]
    assert sum(name == str(number) for number, name in enumerate(names[:10])) >= 7
    assert sum(name is not None for name in names[10:]) <= 1
