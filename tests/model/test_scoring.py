"""Pooled photos, vectors for other databases, and faces that the model refuses."""

from dataclasses import replace

import numpy as np
import pytest
from portraits import COLLINS, HOPPER, head, retaken

import mien
from mien.model import scoring
from mien.model.matcher import FORMER_BUNDLED


@pytest.fixture(scope="module")
def model():
    return mien.load()


@pytest.fixture(scope="module")
def templates(model):
    """Single photos, and pools with three amounts of noise."""
    photos = [model.embed(retaken(path, take)) for path in (HOPPER, COLLINS) for take in range(2)]
    pools = [model.pool(photos[:2]), model.pool(photos[1:3]), model.pool(photos)]
    return mien.Templates.of([*photos, *(replace(pool, mixed=False) for pool in pools)])


def unpacked(model, templates):
    return scoring.unpack(model.embedding, templates.vectors, templates.quality)


def test_near_identical_photos_count_as_about_one(model, templates):
    *singles, burst, two, _ = unpacked(model, templates).noise
    assert singles == [1] * 4
    assert burst > 0.85 > 0.55 > two >= 0.5


def test_all_pairs_agree_with_pairs_in_step_either_way_round(model, templates):
    rows, columns = np.indices((len(templates),) * 2).reshape(2, -1)
    stepwise = model.judge(templates.take(rows), templates.take(columns)).score.reshape(len(templates), -1)
    np.testing.assert_allclose(stepwise, stepwise.T, atol=1e-9)
    np.testing.assert_allclose(model.judge_all(templates, templates).score, stepwise, atol=1e-3)


def test_the_inner_product_of_query_and_index_vectors_is_the_similarity(model, templates):
    photos = templates.take(slice(4))
    products = model.query_vectors(photos) @ model.index_vectors(templates).T
    for row in range(len(photos)):
        expected = scoring.pair_similarities(
            model.embedding, unpacked(model, photos)[row : row + 1], unpacked(model, templates)
        )
        np.testing.assert_allclose(products[row], expected[:, 0], atol=1e-3)
    assert products.dtype == np.float32


def test_a_refused_face_gets_even_odds(model):
    result = model.verify(head(HOPPER, 66), head(HOPPER))
    assert (result.verdict, result.probability, result.uncertainty, result.score) == ("unsure", 0.5, 0.5, 0)


def test_a_template_of_the_former_bundled_model_says_what_to_do(model, templates):
    old = replace(templates[0], embedding=FORMER_BUNDLED)
    with pytest.raises(mien.ModelError, match=r"mien 0\.1.*embed the photo again"):
        model.compare(old, old)
    with pytest.raises(mien.ModelError, match="embed their photos again"):
        model.pool([old, templates[1]])


@pytest.mark.parametrize("method", ["index_vectors", "query_vectors", "pool"])
def test_what_is_not_a_list_of_templates_is_refused(model, templates, method):
    for wrong in (templates[0], ["photo.jpg"]):
        with pytest.raises(mien.MienError, match="a list of templates"):
            getattr(model, method)(wrong)
