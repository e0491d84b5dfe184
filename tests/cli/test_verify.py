import json
import os
import shutil

import pytest
from PIL import Image
from portraits import COLLINS, FACELESS, HOPPER, head, retaken, scene

import mien
from mien.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run `mien` in an empty folder, and give its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    mien.verify(head(HOPPER), head(HOPPER))  # so that no test sees the notice about compiling
    capsys.readouterr()
    return lambda *args: (main(list(map(str, args))), *capsys.readouterr())


def test_the_status_is_the_verdict(run):
    head(HOPPER, 60).save("tiny.png")
    for other, status, verdict in ((HOPPER, 0, "same"), (COLLINS, 1, "different"), ("tiny.png", 3, "unsure")):
        code, out, err = run("verify", HOPPER, other, "--frr", 0.05)
        assert (code, out.startswith(verdict), "even odds" in out, err) == (status, True, True, "")


def test_json_is_the_python_result(run):
    _, out, _ = run("verify", HOPPER, COLLINS, "--json", "--far", 0.01, "--frr", 0.02)
    assert json.loads(out) == json.loads(json.dumps(mien.verify(HOPPER, COLLINS, far=0.01, frr=0.02).to_dict()))


def test_several_faces_are_reported_or_refused(run):
    scene((HOPPER, 300, 0, 0), (COLLINS, 240, 380, 30)).save("two.png")
    assert "A: 2 faces; used the one at x=" in run("verify", "two.png", HOPPER)[1]
    assert run("verify", "two.png", HOPPER, "--face", "only")[0] == 2


def test_folders_and_repeated_options_pool_photos(run, tmp_path):
    folder = tmp_path / "Грейс, 写真"
    folder.mkdir()
    (folder / ".DS_Store").write_bytes(b"junk")
    for take in range(3):
        retaken(HOPPER, take).save(folder / f"{take}.JPG")
    result = json.loads(run("verify", folder, HOPPER, "-b", folder / "1.JPG", "--json")[1])
    assert (result["verdict"], result["a"]["photos"], result["b"]["photos"]) == ("same", 3, 2)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["missing.jpg"], "missing.jpg"),
        ([FACELESS[0]], "coffee.png: no face"),
        ([__file__], "test_verify.py"),
        (["."], "holds no photos"),
        ([""], "empty"),
        (["[bold]\x1b[2J\nsame.jpg"], r"[bold]\x1b[2J\nsame.jpg"),
        ([], "Missing argument"),
        ([HOPPER, "--far", "often"], "--far"),
        ([HOPPER, "--far", "1e-12"], "far"),
        ([HOPPER, "--fast"], "--fast"),
        ([HOPPER, "--model", COLLINS], "not a mien model"),
        ([HOPPER, "--detector", "dlib"], "dlib"),
        ([HOPPER, "--face", "best"], "best"),
        ([HOPPER, "--explain", "no/out.png"], "does not exist"),
        ([HOPPER, "--explain", "out.txt"], ".png"),
    ],
)
def test_an_error_is_one_line_and_status_2(run, args, words):
    status, out, err = run("verify", HOPPER, *args)
    assert (status, out, err.count("\n"), "unexpected" in err) == (2, "", 1, False)
    assert words in err


def test_explain_writes_a_picture_but_never_over_a_photo(run, tmp_path):
    status, out, _ = run("verify", HOPPER, COLLINS, "--explain", "why.png", "--json", "--frr", 0.05)
    assert (status, len(json.loads(out)["regions"])) == (1, 7)
    with Image.open("why.png") as picture:
        assert picture.format == "PNG"
    shutil.copy(COLLINS, "b.png")
    assert run("verify", HOPPER, "b.png", "--explain", tmp_path / "b.png")[0] == 2
    assert (tmp_path / "b.png").read_bytes() == COLLINS.read_bytes()


@pytest.mark.parametrize("name", ["why.png", "why.jpg", "why.webp"])
def test_explain_replaces_only_an_explanation(run, tmp_path, name):
    explain, path = ("verify", HOPPER, HOPPER, "--explain", name), tmp_path / name
    head(COLLINS).resize((1116, 536)).save(path)
    before = path.read_bytes()
    status, _, err = run(*explain)
    assert (status, "--overwrite" in err, path.read_bytes()) == (2, True, before)
    assert [run(*explain, "--overwrite")[0], run(*explain, "--jobs", 1)[0], path.stat().st_mode & 0o77] == [0, 0, 0]
    unsigned = Image.new("RGB", (1116, 536), "white")  # as version 0.1 drew them
    unsigned.paste(head(COLLINS), (24, 96))
    unsigned.save(path, quality=92)
    assert run(*explain)[0] == 0


def test_detect_keeps_going_past_a_bad_file(run):
    status, out, err = run("detect", HOPPER, "gone.jpg", FACELESS[0], COLLINS, "--jobs", 2)
    rows = json.loads(out)
    assert [row["path"] for row in rows] == [str(HOPPER), "gone.jpg", str(FACELESS[0]), str(COLLINS)]
    assert [(len(row["faces"]), "error" in row) for row in rows] == [(1, False), (0, True), (0, False), (1, False)]
    [face] = rows[0]["faces"]
    assert (len(face["box"]), len(face["landmarks"]), face["confidence"] > 0.5) == (4, 68, True)
    assert (status, err.count("gone.jpg")) == (2, 1)


def test_drawing_replaces_no_file(run, tmp_path):
    (tmp_path / "more").mkdir()
    photos = [tmp_path / name for name in ("a.jpg", "a.png", "more/a.jpg")]
    for photo in photos:
        head(HOPPER).convert("L").save(photo)
    before = [photo.read_bytes() for photo in photos]
    status, out, _ = run("detect", ".", "--draw", ".")
    assert (status, [row["drawn"] for row in json.loads(out)]) == (0, ["a-2.jpg", "a-3.jpg", "a-4.jpg"])
    assert [photo.read_bytes() for photo in photos] == before
    assert (tmp_path / "a-2.jpg").stat().st_mode & 0o77 == 0
    with Image.open("a-2.jpg") as drawn:
        assert drawn.convert("HSV").getextrema()[1][1] > 200


def test_a_terminal_gets_words_and_a_bar(run, monkeypatch):
    name = os.fsdecode(b"[red]\x1b.png")
    head(HOPPER).save(name)
    for stream in ("stdout", "stderr"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    _, out, err = run("detect", name)
    assert out.startswith("[red]\\x1b.png: 1 face\n")
    assert "Finding faces" in err


def test_info_shows_the_card(run):
    assert json.loads(run("info", "--json")[1]) == json.loads(json.dumps(mien.load().info()))
    status, out, _ = run("info", "default")
    assert (status, out.startswith("recipe: default"), "liveness" in out) == (0, True, True)
    assert run("info", "gone.mien")[0] == 2


@pytest.mark.parametrize(
    ("error", "status"),
    [(ZeroDivisionError(), 2), (MemoryError(), 2), (EOFError(), 2), (SystemExit(1), 2), (KeyboardInterrupt(), 130)],
)
def test_no_crash_looks_like_a_verdict(run, monkeypatch, error, status):
    def fail(*args, **options):
        raise error

    monkeypatch.setattr(mien.Model, "verify", fail)
    code, out, err = run("verify", HOPPER, HOPPER)
    assert (code, out, "Traceback" in err) == (status, "", False)


def test_version_and_help(run):
    assert run("--version")[:2] == (0, f"mien {mien.__version__}\n")
    assert (run("--help")[0], run()[0], run("vérifier")[0]) == (0, 2, 2)


@pytest.mark.parametrize("args", [("detect", ""), ("embed", "", "-o", "out.npz"), ("verify", "", HOPPER)])
def test_an_empty_name_is_not_the_current_folder(run, args):
    head(HOPPER).save("here.png")
    assert run(*args) == (2, "", "mien: a photo's file name is empty\n")
