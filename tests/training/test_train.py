import json
import shutil
from itertools import combinations

import numpy as np
import pytest

import mien
from mien.cli import main
from mien.datasets.landmarks import read_pts
from mien.model.loading import load_landmarks


def test_the_card_has_terms_and_figures_but_no_names_or_paths(small):
    folder, path = small
    card, landmarks = mien.load(path).info(), load_landmarks()[1]
    assert card["data"]["landmarks"] == landmarks
    assert card["terms"] == [*landmarks.get("terms", ()), "Staff only."]
    assert card["figures"]["orl"]["same_pairs"] == 6 * 3  # each pair once, however often people are dealt out
    assert card["figures"]["orl"]["eer"] < 0.35
    assert "person-" not in json.dumps(card)
    assert str(folder.parent) not in json.dumps(card)


def test_a_small_model_is_unsure_until_given_a_rate_that_it_supports(small, subset):
    model = mien.load(small[1])
    mates = [tuple(map(model.embed, person.iterdir())) for person in subset("orl", range(20, 28), 2).iterdir()]
    assert {result.verdict for result in model.compare_pairs(mates)} == {"unsure"}
    assert "same" in {result.verdict for result in model.compare_pairs(mates, far=0.2)}


@pytest.mark.parametrize("recipe", ["five-point", "amlbp-gp", "slbfle-r2", "hog"])
def test_a_recipe_trains_on_the_least_folder(recipe, subset, data, tmp_path):
    folder = subset("orl", range(4), 2)
    detector = next(data("models").glob("*.onnx")) if recipe == "five-point" else None
    trained = mien.train(folder, tmp_path / "m.mien", recipe=recipe, detector=detector)
    loaded = mien.load(tmp_path / "m.mien", detector=detector)
    a, b = subset("orl", [20], 2).glob("*/*")
    assert loaded.verify(a, b).score == trained.verify(a, b).score
    assert loaded.verify(a, b).verdict != "same"  # eight photos can't show a false-accept rate of 0.1%
    if recipe == "five-point":
        assert (loaded.card["terms"], loaded.card["data"]["landmarks"]) == ([], None)


def test_thresholds_hold_on_new_people_when_whitening_has_few_photos(subset):
    model = mien.train(subset("orl", range(6), 5), recipe="hog")
    templates = [model.embed(min(person.iterdir())) for person in subset("orl", range(20, 32), 1).iterdir()]
    results = model.compare_pairs(list(combinations(templates, 2)), far=0.02)
    assert np.mean([result.verdict == "same" for result in results]) < 0.1


def test_the_seed_fixes_the_model(small):
    folder, path = small
    assert mien.train(folder, terms="Staff only.", jobs=1).to_bytes() == path.read_bytes()


def test_the_command_reports_what_it_leaves_out(subset, tmp_path, capsys):
    folder, other = subset("orl", range(4), 3), subset("orl", range(4, 8), 2)
    photo = min((folder / "person-0").iterdir())
    shutil.copy(photo, folder / "loose.pgm")
    shutil.copy(photo, folder / "person-0" / "z-copy.pgm")
    (folder / "person-1" / "empty.jpg").touch()
    options = ["--recipe", "hog", "--calibrate-on-crops", str(other), "--json"]
    assert main(["train", str(folder), "-o", str(tmp_path / "m.mien"), *options]) == 0
    out, err = capsys.readouterr()
    assert list(json.loads(out)["figures"]) == ["orl", "orl (2)"]
    for expected in ("loose.pgm", "z-copy.pgm: has a duplicate", "empty.jpg", "12 photos of 4 people", "unsure"):
        assert expected in err


@pytest.mark.parametrize(
    ("people", "photos", "options", "message"),
    [
        (1, 4, {}, "at least 4 people .* has 1"),
        (5, 1, {}, "two or more different photos each, and has 0"),
        (4, 2, {"far": 0.001}, "needs at least 1,600 pairs"),
        (4, 10, {"far": 0.005, "recipe": "hog"}, "they support only"),
        (4, 2, {"far": float("nan")}, "far must be"),
        (4, 2, {"seed": -1}, "seed must be"),
        (4, 2, {"recipe": "best"}, "unknown recipe"),
        (4, 2, {"recipe": "five-point", "landmarks": "l.mien"}, "takes no landmarks"),
        (4, 2, {"recipe": "hog", "base": "default"}, "keeps its base's recipe"),
    ],
)
def test_refusals_keep_the_old_file(people, photos, options, message, subset, tmp_path):
    (tmp_path / "m.mien").write_text("old")
    with pytest.raises(mien.MienError, match=message):
        mien.train(subset("orl", range(people), photos), tmp_path / "m.mien", overwrite=True, **options)
    assert (tmp_path / "m.mien").read_text() == "old"


@pytest.mark.parametrize("make", [mien.train, mien.calibrate, mien.train_landmarks])
def test_the_output_is_checked_first(make, tmp_path):
    with pytest.raises(mien.MienError, match="nowhere does not exist"):
        make(tmp_path / "no photos", tmp_path / "nowhere" / "m.mien")


def test_landmarks_are_learned_and_pass_their_terms_on(data, subset, tmp_path):
    source, file = tmp_path / "labelled", tmp_path / "l.mien"
    source.mkdir()
    labels = sorted((data("300w") / "train" / "lfpw").glob("*.pts"))[:12]
    for label in labels:
        shutil.copy(label, source)
        shutil.copy(label.with_suffix(".jpg"), source)
    (source / f"{labels[-1].stem}.jpg").write_bytes(b"")
    assert main(["train-landmarks", str(source), "-o", str(file), "--terms", "Research only."]) == 0
    model = mien.train(subset("orl", range(4), 3), recipe="hog", landmarks=file)
    assert (model.card["terms"], model.card["data"]["landmarks"]["faces"]) == (["Research only."], 11)
    truth, found = read_pts(labels[0]), model.detect(labels[0].with_suffix(".jpg"))[0].landmarks
    assert np.linalg.norm(found - truth, axis=1).mean() < 0.08 * np.linalg.norm(truth[36] - truth[45])
