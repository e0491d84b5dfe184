"""FERET, PaSC and YouTube Faces from end to end, with ORL's faces laid out in their formats."""

import bz2
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from mien.cli import main
from mien.errors import MienError
from mien.evaluation.method import Method
from mien.evaluation.search import evaluate_feret, evaluate_pasc
from mien.evaluation.ytf import evaluate_ytf
from mien.images import load_image

LISTS = {"feret_gallery": 0, "fafb": 1, "fafc": 2, "dup1": 3, "dup2": 3}


def eyes(bench, photo, separator=" "):
    centres = bench.finder.one(load_image(photo))[0].landmarks[36:48].reshape(2, 6, 2).mean(axis=1)
    return separator.join(f"{value:.0f}" for value in centres.flat)


@pytest.fixture(scope="module")
def feret(orl, data, bench, tmp_path_factory):
    """The real lists, cut down to ten people who are in all of them."""
    root = tmp_path_factory.mktemp("feret")
    real = {name: next(data("feret").rglob(f"{name}.srt")).read_text().split() for name in LISTS}
    everywhere = set.intersection(*({file[:5] for file in real[name]} for name in ("feret_gallery", "fafb", "dup2")))
    people, stems = sorted(everywhere)[:10], {}
    real["fafc"] = [f"{person}bk010_960521.sfi" for person in people]
    real["dup1"] = real["dup2"]
    for name, photo in LISTS.items():
        files = [next(file for file in real[name] if file.startswith(person)) for person in people]
        (root / f"{name}.srt").write_text("\n".join(files))
        for file, photos in zip(files, orl, strict=False):
            stems[stem := file.removesuffix(".sfi")] = photos[photo]
            (root / f"{stem}.pgm.bz2").write_bytes(bz2.compress(photos[photo].read_bytes()))
    (root / "feret_training.srt").write_text("\n".join(f"{stem}.sfi" for stem in sorted(stems)[:24]))
    (root / "coords.3368").write_text("\n".join(f"{stem} {eyes(bench, photo)}" for stem, photo in stems.items()))
    (root / f"{real['fafc'][0].removesuffix('.sfi')}.pgm.bz2").write_bytes(b"damaged")
    return root


def test_feret_ranks_each_probe_set(feret, capsys, tmp_path):
    arguments = ["evaluate", "feret", str(feret), "--recipe", "lbp", "--json", "-j", "1"]
    assert main([*arguments, "--report", str(tmp_path / "r.html")]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert list(figures["probes"]) == ["fb", "fc", "dup1", "dup2"]
    assert min(figures["probes"].values()) >= 0.6 and figures["probes"]["fc"] <= 0.9
    assert figures["pairs"] == 300 and figures["no_face"] == 1 / 40


def test_feret_trains_a_whole_model_on_its_training_list(feret, quick, bench):
    assert evaluate_feret(feret, Method(quick), bench).figures["rank_1"] > 0.5
    with pytest.raises(MienError, match="no training pairs"):
        evaluate_feret(feret, Method(quick, "restricted"), bench)


def test_feret_takes_the_colour_releases_names(feret, quick, bench, tmp_path):
    for image in feret.glob("*.bz2"):
        person, pose, flag, date = re.match(r"(\d{5})(..)\d{3}([a-z]?)_(\d{6})", image.name).groups()
        if pose != "bk":  # the colour release has no such series
            name = "_".join(filter(None, (person, date, pose, flag * (flag in "abc"))))
            shutil.copy(image, tmp_path / f"{name}.ppm.bz2")
    figures = evaluate_feret(tmp_path, Method(quick, "unsupervised"), bench, lists=feret).figures
    assert list(figures["probes"]) == ["fb", "dup1", "dup2"] and min(figures["probes"].values()) >= 0.6
    assert len(figures["left_out"]) == 10 and "published figures" in figures["notes"][0]


def sigset(path, numbers, people=10):
    entries = "".join(
        f'<biometric-signature name="S{person}"><presentation file-name="{person}d{number}.jpg"/></biometric-signature>'
        for person in range(people)
        for number in numbers
    )
    path.write_text(f"<biometric-signature-set>{entries}</biometric-signature-set>")
    return path


def test_pasc_with_one_set_as_query_and_target(orl, quick, bench, tmp_path):
    for person, photos in enumerate(orl[:10]):
        for number in range(3):
            Image.open(photos[number]).save(tmp_path / f"{person}d{number}.jpg")
    both = sigset(tmp_path / "video.xml", range(3))
    figures = evaluate_pasc(tmp_path, Method(quick, "unsupervised"), bench, query=both).figures
    assert (figures["pairs"], figures["same_pairs"]) == (30 * 29, 30 * 2)
    assert figures["auc"] > 0.85 and "both query and target" in figures["notes"][0]


def test_pasc_scores_the_matrix_but_no_photo_against_itself(orl, quick, bench, tmp_path):
    for person, photos in enumerate(orl[:10]):
        for number in range(3):
            Image.open(photos[number]).save(tmp_path / f"{person}d{number}.jpg")
    for name, numbers in (("query", (0, 1)), ("target", (1, 2))):
        sigset(tmp_path / f"{name}.xml", numbers)
    (tmp_path / "eyes.csv").write_text("file,left_x,left_y,right_x,right_y\n0d0.jpg," + eyes(bench, orl[0][0], ","))
    evaluation = evaluate_pasc(tmp_path, Method(quick, "unsupervised"), bench)
    [(a, b, same, scores)] = evaluation.scores()
    assert len(a) == 390 and (a != b).all()
    assert evaluation.figures["verification_rate"] == pytest.approx(np.mean(scores[same] > np.sort(scores[~same])[-4]))
    with pytest.raises(MienError, match="train on"):
        evaluate_pasc(tmp_path, Method(quick), bench)


@pytest.mark.parametrize("protocol", ["restricted", "unrestricted"])
def test_ytf_compares_the_means_of_frames(orl, quick, bench, tmp_path_factory, protocol):
    root = tmp_path_factory.getbasetemp() / "ytf"
    rows = ["split number, pair number in split, first name, second name, is same", "1, 1, gone/0, gone/1, 1"]
    for person, photos in enumerate(orl[:12]):
        for number, photo in enumerate(photos[:4]):
            (video := root / f"frames/P{person}/{number // 2}").mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, video / f"{number}.pgm")
        split, other = person % 2 + 1, (person + 2) % 12
        rows += [f"{split}, 1, P{person}/0, P{person}/1, 1", f"{split}, 2, P{person}/0, P{other}/1, 0"]
    (root / "splits.txt").write_text("\n".join(rows))
    figures = evaluate_ytf(root, Method(quick, protocol), bench).figures
    assert figures["pairs"] == 24 and figures["balanced"] and "Only 24 of 25" in figures["notes"][0]
    assert figures["auc"] > 0.8
