import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from mien.cli import main
from mien.errors import DataError
from mien.evaluation.folder import evaluate_folder
from mien.evaluation.method import Method
from mien.evaluation.protocols import grid
from mien.training.pipeline import train


def lay_out(root, people, photos=3):
    for number, paths in enumerate(people):
        (root / f"p{number}").mkdir(parents=True)
        for place, path in enumerate(paths[:photos]):
            shutil.copy(path, root / f"p{number}/{place}.pgm")
    return root


@pytest.fixture(scope="module")
def model(lfw, bench, quick):
    return train(quick, bench.finder, bench.folder(lfw / "images"))


@pytest.fixture(scope="module")
def strangers(orl, tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("strangers"), orl[20:30])


def test_blocks_agree_with_comparing_each_pair(strangers, model, bench, monkeypatch, tmp_path):
    monkeypatch.setattr(grid, "ROWS", 7)
    groups = {f"p{number}": "even" if number % 2 == 0 else "odd" for number in range(10)}
    evaluation = evaluate_folder(strangers, model, bench, groups=groups)
    paths = sorted(strangers.glob("*/*"))
    templates, (a, b) = [model.embed(path) for path in paths], np.triu_indices(30, 1)
    results = model.compare_pairs([(templates[i], templates[j]) for i, j in zip(a, b, strict=True)])
    scores, verdicts = (np.array([getattr(result, name) for result in results]) for name in ("score", "verdict"))
    same, figures = a // 3 == b // 3, evaluation.figures
    assert (figures["pairs"], figures["same_pairs"]) == (435, 30)
    assert figures["auc"] == pytest.approx(roc_auc_score(same, scores), abs=1e-3)
    assert figures["accuracy"] == pytest.approx(balanced_accuracy_score(same, scores >= 0))
    assert figures["decided"] == pytest.approx(np.mean([np.mean(verdicts[kind] != "unsure") for kind in (same, ~same)]))
    for kind, rows in (("one_person", same), ("strangers", ~same)):
        shares = {verdict: np.mean(verdicts[rows] == verdict) for verdict in ("same", "unsure", "different", "no_face")}
        assert figures["verdicts"][kind] == pytest.approx(shares)
    even = figures["groups"][0]["false_rejects"]
    assert even["value"] == pytest.approx(np.mean(verdicts[same & (a // 3 % 2 == 0)] != "same"))

    matrix = np.zeros((30, 30))
    matrix[a, b] = matrix[b, a] = scores
    queries = np.flatnonzero(np.arange(30) % 3)
    assert figures["rank_1"] == pytest.approx(np.mean(matrix[queries, ::3].argmax(axis=1) == queries // 3))

    evaluation.write_scores(tmp_path / "scores.csv")
    rows = list(csv.DictReader((tmp_path / "scores.csv").open(encoding="utf-8-sig")))
    place = {str(path): number for number, path in enumerate(paths)}
    assert len({frozenset((row["a"], row["b"])) for row in rows}) == len(rows) == 435
    assert [float(row["score"]) for row in rows] == pytest.approx(
        [matrix[place[row["a"]], place[row["b"]]] for row in rows], abs=1e-3
    )


def test_duplicates_and_sessions_make_no_pairs_and_bad_files_are_errors(orl, model, bench, tmp_path):
    lay_out(tmp_path, orl[20:23], 2)
    Image.open(tmp_path / "p0/0.pgm").save(tmp_path / "p0/copy.jpg", quality=90)
    (tmp_path / "p1/broken.jpg").write_bytes(b"not a photo")
    (tmp_path / "p2/clip").mkdir()
    for path in orl[22][2:4]:
        shutil.copy(path, tmp_path / "p2/clip" / f"frame{path.name}")
    evaluation = evaluate_folder(tmp_path, model, bench)
    figures = evaluation.figures
    assert (figures["duplicates"], figures["pairs"], figures["same_pairs"]) == (1, 36 - 1, 1 + 3 + 5)
    assert evaluation.counts.same_unscored == 2 and "broken.jpg" in figures["failures"][0]
    assert figures["verdicts"]["one_person"]["no_face"] == pytest.approx(2 / 9)
    assert max(figures["true_accepts"].values()) <= 7 / 9
    assert figures["left_out"] == [f"{tmp_path / 'p0/copy.jpg'}: is a copy of {tmp_path / 'p0/0.pgm'}"]


def test_the_few_photos_that_cannot_count_are_left_out_and_named(orl, strangers, model, bench, tmp_path, capsys):
    root = shutil.copytree(strangers, tmp_path / "photos")
    added = {"p0/seen.pgm": orl[1][0], "loose.pgm": orl[31][0], "p1/both.pgm": orl[32][0], "p2/both.pgm": orl[32][0]}
    for name, photo in added.items():
        shutil.copy(photo, root / name)
    model.save(tmp_path / "m.mien")
    outputs = ["--json", "--report", str(tmp_path / "r.html"), "-j", "1"]
    assert main(["evaluate", "folder", str(root), "--model", str(tmp_path / "m.mien"), *outputs]) == 0
    printed, page = capsys.readouterr(), (tmp_path / "r.html").read_text()
    figures, clean = json.loads(printed.out), evaluate_folder(strangers, model, bench).figures
    assert (figures["pairs"], figures["auc"]) == (clean["pairs"], clean["auc"])
    assert sorted(line.split(": ")[0] for line in figures["left_out"]) == sorted(str(root / name) for name in added)
    assert all(str(root / name) in text for name in added for text in (printed.err, page))
    assert "Photos that the model has learned from, left out: 1." in figures["notes"]
    assert page.index("One person") < page.index("Strangers") < page.index("Balanced accuracy")


def test_a_folder_that_the_model_learned_much_of_is_refused(orl, model, bench, tmp_path):
    lay_out(tmp_path, [orl[20], orl[21], orl[1]], 2)
    with pytest.raises(DataError, match="on 2 of these 6 photos"):
        evaluate_folder(tmp_path, model, bench)


@pytest.mark.parametrize(("people", "photos", "cause"), [(1, 2, "two people"), (2, 1, "two different"), (5, 2, "fold")])
def test_too_few_photos_say_what_is_missing(orl, quick, bench, tmp_path, people, photos, cause):
    with pytest.raises(DataError, match=cause):
        evaluate_folder(lay_out(tmp_path, orl[:people], photos), Method(quick), bench)


def test_cross_validation_compares_within_folds(strangers, quick, bench):
    figures = evaluate_folder(strangers, Method(quick), bench, folds=2).figures
    assert (figures["pairs"], figures["same_pairs"]) == (2 * 105, 30)
    assert figures["auc"] > 0.65  # from five people


def test_training_on_multi_pie_and_testing_elsewhere(orl, strangers, quick, bench, tmp_path):
    for person, paths in enumerate(orl[:8], 1):
        for light, path in enumerate(paths[:3]):
            Image.open(path).save(tmp_path / f"{person:03}_01_01_051_{light:02}.png")
    figures = evaluate_folder(strangers, Method(quick, train_on=bench.folder(tmp_path)), bench).figures
    assert figures["pairs"] == 435 and figures["trained_on"] == tmp_path.name and figures["auc"] > 0.8


def test_the_command_takes_a_model_and_groups(strangers, model, tmp_path, capsys):
    model.save(tmp_path / "m.mien")
    (tmp_path / "groups.csv").write_text("person,group\np0,<b>\np1,<b>\np2,other\n")
    arguments = ["evaluate", "folder", str(strangers), "--model", str(tmp_path / "m.mien")]
    arguments += ["--groups", str(tmp_path / "groups.csv"), "-j", "1"]
    assert main([*arguments, "--json"]) == 0
    assert [group["people"] for group in json.loads(capsys.readouterr().out)["groups"]] == [2, 1]
    assert main([*arguments, "--report", str(tmp_path / "r.html")]) == 0
    assert "other: false rejects" in capsys.readouterr().out
    assert "&lt;b&gt;" in (tmp_path / "r.html").read_text()
    assert main([*arguments, "--scores", str(tmp_path / "groups.csv")]) == 2
    assert "is also an input" in capsys.readouterr().err


@pytest.mark.parametrize(("option", "name"), [("--report", "out.html"), ("--scores", "out.csv")])
def test_an_output_replaces_only_its_own_kind(orl, model, tmp_path, option, name):
    model.save(tmp_path / "m.mien")
    (output := tmp_path / name).write_text("<!doctype html>mine")
    arguments = ["evaluate", "folder", str(lay_out(tmp_path / "photos", orl[20:22], 2)), option, str(output)]
    arguments += ["--model", str(tmp_path / "m.mien"), "-j", "1"]
    assert main(arguments) == 2 and output.read_text() == "<!doctype html>mine"
    assert main([*arguments, "--overwrite"]) == 0
    assert main(arguments) == 0 and output.stat().st_mode & 0o077 == 0
