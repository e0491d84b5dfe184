"""Training on made-up faces whose pixels are their descriptors."""

import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest

from mien._internal import parallel
from mien.errors import DataError
from mien.faces.aligned import CHIP, Aligned
from mien.faces.finder import FaceFinder
from mien.faces.quality import TURN, WIDTH
from mien.model import storage
from mien.model.recipes import Calibration, ChannelRecipe, Recipe, Stage
from mien.model.template import Templates
from mien.training import embedding, pipeline, trials
from mien.training.duplicates import among, first_copies
from mien.training.faceset import FaceSet, Selection
from mien.training.spool import Spool

SIZE = 150


@dataclass(frozen=True)
class Pixels:
    def describe(self, faces):
        return faces.images[:, 0, :SIZE].astype(np.float32)


RECIPE = Recipe(
    "pixels",
    "",
    (ChannelRecipe("pixels", Stage("LBP"), Stage("JointBayesian", {"size": 60, "conditions": 8, "sketch": 8})),),
    Calibration(Stage("GaussianProcessClassifier", {"inducing": 16, "max_iter": 5}), pairs=2000),
)


@pytest.fixture(autouse=True)
def pixels(monkeypatch):
    monkeypatch.setitem(storage._CLASSES, "Pixels", __name__)
    monkeypatch.setattr(embedding, "_descriptor", lambda *_: Pixels())


def people(count, seed=0, each=4):
    rng, rows = np.random.default_rng(seed), np.arange(count * each)
    values = rng.normal(size=(count, SIZE))[rows // each] * np.geomspace(25, 2, SIZE) + rng.normal(
        128, 20, (len(rows), SIZE)
    )
    images, quality = np.zeros((len(rows), 1, SIZE), np.uint8), np.ones((len(rows), 6), np.float32)
    images[:, 0], quality[:, WIDTH], quality[:, TURN] = values.clip(0, 255), 100, 0
    chips, hashes = (
        Aligned(images, np.zeros((len(rows), 5, 2), np.float32)),
        rng.integers(256, size=(len(rows), 32), dtype="u1"),
    )
    return FaceSet("people", chips, quality, rows // each + 1000 * seed, rows, hashes, rows)


def train(faces, **options):
    return pipeline.train(RECIPE, FaceFinder(None, None), faces, **options)


def test_the_rates_hold_on_new_people():
    """Calibrated on the metric's own people, whose scores are too clean, many true pairs would be `different`."""
    model, new = train(people(110)), people(150, seed=1)
    templates = Templates(model.embedding.encode(new.chips), new.quality, model.fingerprint, np.zeros(len(new), bool))
    verdicts, same = model.decision.verdicts(model.judge_all(templates, templates)), new.people[:, None] == new.people
    assert (verdicts[~same] == 1).mean() < 0.003
    assert (verdicts[same] == -1).mean() < 0.02
    assert (verdicts[same & ~np.eye(len(new), dtype=bool)] == 1).mean() > 0.1
    figures = model.card["figures"]["people"]
    assert figures["people_seen_by"] == "the descriptor and the decision"
    assert figures["eer"] > 0.005


def test_any_number_of_threads_gives_the_same_model(monkeypatch):
    several = train(people(110), jobs=3)
    monkeypatch.setattr(parallel, "ThreadPoolExecutor", None)  # one job starts no thread
    assert train(people(110), jobs=1).info() == several.info()


def test_faces_that_can_get_no_verdict_are_refused_with_the_cause():
    faces = people(10)
    faces.quality[3:, WIDTH] = 28
    with pytest.raises(DataError, match=r"only 3 of 40 faces .* too small"):
        train(faces)


def test_people_in_two_folders_are_scored_by_models_that_did_not_learn_them():
    faces = people(110)
    figures = train(faces, others=[replace(faces[faces.people < 60], name="again")]).card["figures"]
    assert figures["again"]["scored_by"] == figures["people"]["scored_by"]
    assert figures["again"]["eer"] > figures["people"]["eer"] / 2 > 0


def test_streaming_learns_what_memory_does(monkeypatch):
    faces, new = people(200), people(30, seed=1)
    folds = [faces.people < 50]

    def scores():
        for each in embedding.train_embeddings(RECIPE, faces, folds):
            vectors = each.encode(new.chips).astype(np.float32)
            yield each.similarity.matrix(vectors, vectors)[..., 0].ravel()

    whole = list(scores())
    monkeypatch.setattr(embedding, "_STREAMED", 300)
    for streamed, expected in zip(scores(), whole, strict=True):
        assert np.corrcoef(streamed, expected)[0, 1] > 0.999


def test_sampled_impostors_stand_for_all_of_them(monkeypatch):
    [fitted], new = embedding.train_embeddings(RECIPE, people(100)), people(100, seed=1, each=1)
    monkeypatch.setattr(trials, "_STRATUM", 10**6)
    every = trials.trials_of(fitted, new, np.random.default_rng(0))
    monkeypatch.setattr(trials, "_STRATUM", 300)
    sampled = trials.trials_of(fitted, new, np.random.default_rng(0))
    assert len(every.pairs) == 4950 > 3 * len(sampled.pairs)
    for share in (0.01, 0.2, 0.9):
        above = sampled.similarities[:, 0] > np.quantile(every.similarities[:, 0], 1 - share)
        assert sampled.counts[above].sum() == pytest.approx(share * 4950, rel=0.1)


def test_choosing_faces_copies_no_picture():
    chips = Aligned(np.zeros((200, CHIP.height, CHIP.width), "u1"), np.zeros((200, 5, 2), "f4"))
    faces = replace(people(200, each=1), store=chips)
    tracemalloc.start()
    chosen = faces[np.arange(200) > 0][np.arange(150)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < chips.images.nbytes / 20
    assert len(chosen.read()) == 150


def test_copies_are_the_hashes_within_ten_bits():
    rng = np.random.default_rng(0)
    bits = rng.random((8, 256)) < 0.5
    bits = bits[rng.integers(8, size=150)] ^ (rng.random((150, 256)) < 0.02)
    near, hashes = (bits[:, None] != bits).sum(axis=2) <= 10, np.packbits(bits, axis=1)
    assert np.array_equal(first_copies(hashes), near.argmax(axis=1))
    assert np.array_equal(among(hashes[20:], hashes[:20]), near[20:, :20].any(axis=1))
    assert (among(hashes, hashes[:0]).any(), len(among(hashes[:0], hashes))) == (False, 0)


def test_a_spool_gives_back_the_selected_faces():
    rng, spool = np.random.default_rng(0), Spool(5)
    chips = Aligned(rng.integers(256, size=(6, CHIP.height, CHIP.width), dtype="u1"), rng.random((6, 5, 2), "f4"))
    for row in range(6):
        spool.append(chips[row : row + 1])
    faces = replace(people(6, each=1), store=Selection(spool, np.arange(6)))[np.array([5, 1, 3])]
    del spool
    assert np.array_equal(faces[1:].chips.images, chips.images[[1, 3]])
    assert np.array_equal(faces.read().landmarks, chips.landmarks[[5, 1, 3]])
