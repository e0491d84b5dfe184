import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from mien.cli import main
from mien.errors import DataError, MienError
from mien.evaluation import method
from mien.evaluation.cache import Cache
from mien.evaluation.lfw import evaluate_lfw, list_lfw
from mien.evaluation.method import Method
from mien.evaluation.protocols import cosines
from mien.evaluation.protocols.folds import evaluate_listed


def spy(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args, **options: calls.append(args) or real(*args, **options))
    return calls


def test_unrestricted_never_learns_from_the_tested_people(lfw, bench, quick, monkeypatch, tmp_path):
    calls = spy(monkeypatch, method, "train")
    listed = list_lfw(bench, lfw)
    evaluation = evaluate_lfw(lfw, Method(quick, others=[listed.faces]), bench)
    assert len(calls) == 3
    for held, (_, _, faces, [other]) in zip(listed.held, calls, strict=True):
        assert set(faces.people) == set(other.people) == set(listed.people[~held])

    evaluation.write_scores(tmp_path / "scores.csv")
    rows = list(csv.DictReader((tmp_path / "scores.csv").open(encoding="utf-8-sig")))
    same = np.array([row["same"] == "1" for row in rows])
    scores, probabilities = (np.array([float(row[key] or "nan") for row in rows]) for key in ("score", "probability"))
    verdicts, figures = np.array([row["verdict"] for row in rows]), evaluation.figures
    assert np.isnan(scores).sum() == 2 and figures["no_face"] == 1 / 72
    right = np.where(same, probabilities >= 0.5, probabilities < 0.5)
    assert figures["accuracy_at_even_odds"] == pytest.approx(right.mean())
    assert figures["auc"] == pytest.approx(roc_auc_score(same, np.nan_to_num(scores, nan=-1e9)))
    assert figures["decided"] == pytest.approx(np.isin(verdicts, ["same", "different"]).mean())
    assert figures["stranger_pairs"] == 3 * 15 * 16 - 20
    shares = figures["verdicts"]
    for verdict, key in (("same", "same"), ("unsure", "unsure"), ("different", "different"), ("", "no_face")):
        assert shares["one_person"][key] == pytest.approx(np.mean(verdicts[same] == verdict))
    assert shares["strangers"]["no_face"] == pytest.approx(20 / (3 * 15 * 16))
    assert figures["auc"] > 0.85


def test_label_free_channels_learn_from_other_folds_and_are_shared(lfw, bench, quick, monkeypatch, tmp_path):
    whitened, paired = spy(monkeypatch, cosines, "whitened_channel"), spy(monkeypatch, cosines, "paired_channel")
    listed, disk = list_lfw(bench, lfw), replace(bench, cache=Cache(tmp_path))
    restricted = evaluate_listed(disk, listed, Method(quick, "restricted")).figures
    for held, learned, pairs in zip(2 * list(listed.held), whitened, paired, strict=True):
        assert np.array_equal(learned[1].images, listed.faces_of(~held).chips.images)
        assert not np.isin(listed.faces.people[pairs[3]], listed.people[held]).any()

    one = Method(replace(quick, name="one", channels=quick.channels[:1]), "unsupervised")
    shared = evaluate_listed(replace(bench, cache=Cache(tmp_path)), listed, one).figures
    assert len(whitened) == 6
    assert shared == evaluate_listed(replace(bench, cache=Cache()), listed, one).figures
    assert min(restricted["auc"], shared["auc"]) > 0.85


def test_shuffled_labels_score_chance(lfw, bench, quick):
    listed, rng = list_lfw(bench, lfw), np.random.default_rng(0)
    pairs = np.vstack([rng.choice(np.flatnonzero(held), (400, 2)) for held in listed.held])
    shuffled = replace(listed, pairs=pairs, same=rng.random(1200) < 0.5, folds=np.repeat(range(3), 400))
    figures = evaluate_listed(bench, shuffled, Method(quick, "restricted")).figures
    assert figures["accuracy"] == pytest.approx(0.5, abs=0.06)
    assert figures["auc"] == pytest.approx(0.5, abs=0.08)


def test_no_label_of_a_fold_moves_its_own_scores(lfw, bench, quick):
    listed, method = list_lfw(bench, lfw), Method(replace(quick, channels=quick.channels[:1]), "restricted")
    first = listed.folds == 0
    flipped = replace(listed, same=listed.same ^ first)
    [(*_, before)], [(*_, after)] = (evaluate_listed(bench, each, method).scores() for each in (listed, flipped))
    np.testing.assert_array_equal(before[first], after[first])
    assert (before[~first] != after[~first]).all()


@pytest.mark.parametrize("protocol", ["restricted", "unrestricted"])
def test_a_copy_of_a_tested_photo_is_not_learned_from(lfw, bench, quick, monkeypatch, tmp_path, protocol):
    images = shutil.copytree(lfw, tmp_path / "lfw") / "images"
    Image.open(images / "Person_B/Person_B_0001.jpg").save(images / "Person_H/Person_H_0001.jpg", quality=70)
    trained, paired = spy(monkeypatch, method, "train"), spy(monkeypatch, cosines, "paired_channel")
    listed = list_lfw(bench, images.parent)
    evaluate_listed(bench, listed, Method(replace(quick, channels=quick.channels[:1]), protocol))
    learned = [call[2] for call in trained] or [listed.faces[np.unique(call[3])] for call in paired]
    names = [{listed.photos[source].stem for source in faces.sources} for faces in learned]
    assert "Person_H_0002" in names[0] and "Person_H_0001" not in names[0]
    assert "Person_B_0002" in names[1] and "Person_B_0001" not in names[1]


def test_a_model_is_tested_without_the_few_photos_that_it_has_seen(lfw, bench, quick):
    listed = list_lfw(bench, lfw, view=1)
    model = Method(quick).trained(bench, listed.faces_of(listed.training(0)), listed.faces_of(listed.held[0]))
    figures = evaluate_listed(bench, listed, replace(model, calibrated_on=listed.faces.hashes[:1])).figures
    assert figures["pairs"] == 60 - 2 - 5 and "Listed pairs left out with them: 7." in figures["notes"]
    assert [line.split(": ")[0] for line in figures["left_out"]] == [str(listed.photos[0])]
    assert sum(figures["verdicts"]["strangers"].values()) == pytest.approx(1)


def test_the_cache_follows_content_and_survives_damage(lfw, bench, tmp_path):
    shutil.copytree(lfw / "images/Person_B", tmp_path / "photos/b")
    disk = replace(bench, cache=Cache(tmp_path / "cache"))
    before = disk.folder(tmp_path / "photos")
    [entry] = (tmp_path / "cache").iterdir()
    assert entry.stat().st_mode & 0o077 == 0
    entry.write_bytes(entry.read_bytes()[:5000])
    assert np.array_equal(disk.folder(tmp_path / "photos").chips.images, before.chips.images)
    shutil.copy(lfw / "images/Person_C/Person_C_0001.jpg", tmp_path / "photos/b/Person_B_0001.jpg")
    assert not np.array_equal(disk.folder(tmp_path / "photos").chips.images[0], before.chips.images[0])


def test_training_elsewhere_and_refusing_seen_photos(lfw, bench, quick):
    listed = list_lfw(bench, lfw, view=1)
    elsewhere = Method(quick, train_on=listed.faces)
    model = elsewhere.trained(bench, listed.faces, listed.faces_of(listed.held[0]))
    assert model.card["data"]["embedding"][0]["people"] == 12
    given, trained = (evaluate_lfw(lfw, system, bench, view=1).figures for system in (model, elsewhere))
    assert given["pairs"] == 60 and given["auc"] == trained["auc"] > 0.8
    with pytest.raises(DataError, match="trained or calibrated on 48 of these 71 photos"):
        evaluate_lfw(lfw, model, bench)
    with pytest.raises(DataError, match="none is left"):
        evaluate_lfw(lfw, elsewhere, bench)
    with pytest.raises(MienError, match="no calibration"):
        Method(quick, "restricted", others=[listed.faces])


def test_the_command_writes_json_a_report_and_scores(lfw, tmp_path, capsys):
    outputs = ["--report", str(tmp_path / "r.html"), "--scores", str(tmp_path / "s.csv")]
    arguments = ["evaluate", "lfw", str(lfw), "--recipe", "lbp", "--protocol", "unsupervised", "--view", "1", "-j", "1"]
    assert main([*arguments, *outputs, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["eer"] < 0.3 and figures["auc"] > 0.8 and figures["accuracy"] > 0.7
    assert "data:image/jpeg" in (tmp_path / "r.html").read_text()
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 61


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--protocol", "open"], "protocol must be"),
        (["--recipe", "none"], "unknown recipe"),
        (["--model", "m.mien", "--recipe", "lbp"], "as it is"),
        (["--report", "photo.jpg"], "must end in .html"),
    ],
)
def test_bad_options_are_refused_before_any_work(lfw, capsys, arguments, cause):
    assert main(["evaluate", "lfw", str(lfw), *arguments]) == 2
    assert cause in capsys.readouterr().err
