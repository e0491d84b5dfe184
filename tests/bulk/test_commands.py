import json
from pathlib import Path

import pytest

import mien
from mien.cli import main
from mien.model.loading import save_landmarks


@pytest.fixture
def run(club, capsys):
    """Give the status of a command, and the JSON that it prints."""
    return lambda line: (main([*line.split(), "--json"]), json.loads(capsys.readouterr().out or "null"))


def test_a_club_from_enrolment_to_removal(run):
    assert run("enroll g.db --name Grace club/Grace/0.jpg")[0] == 0
    tally = {"added": 5, "skipped": 1, "failed": 1, "refused": [], "warnings": []}
    assert run("enroll g.db club") == (2, {"output": "g.db"} | tally)
    status, rows = run("identify g.db club/李雷/1.jpg club/Grace/empty.jpg")
    assert (status, [(row["name"], "error" in row) for row in rows]) == (2, [("李雷", False), (None, True)])
    assert [run(f"gallery verify g.db {name} club/Grace/1.jpg")[0] for name in ("Grace", "Ann")] == [0, 2]
    assert run("gallery verify g.db 李雷 club/Grace/1.jpg")[0] in (1, 3)
    for line in ("export g.db copy.db", "remove g.db Grace", "import new.db copy.db", "recalibrate g.db default"):
        assert run(f"gallery {line}")[0] == 0
    assert run("gallery list g.db") == (0, [{"name": "李雷", "templates": 3}])
    assert len(run("gallery list new.db")[1]) == 2
    assert run("identify g.db club/Grace/1.jpg")[1][0]["name"] is None


def test_mistakes_make_no_gallery(run):
    for line in (
        "identify g.db club",
        "enroll g.db typo",
        "enroll g.db club/Grace/0.jpg",
        "enroll g.db club --face left",
        *(f"gallery {rest}" for rest in ("list g.db", "remove g.db Ann", "export g.db a.db", "import g.db typo.db")),
    ):
        assert (run(line), Path("g.db").exists()) == ((2, None), False)


def test_embed_and_compare_show_failures_in_their_status(run):
    assert run("embed club/李雷 -o out.npz -j 1") == (0, {"output": "out.npz", "embedded": 3, "failed": 0})
    assert run("embed club -o out.npz")[0] == 2
    Path("pairs.csv").write_text("a,b\nclub/Grace/0.jpg,club/Grace/0.jpg\nclub/Grace/0.jpg,gone.jpg\n")
    status, counts = run("compare pairs.csv -o out.csv")
    assert (status, counts["same"], counts["failed"]) == (2, 1, 1)


def test_a_mistaken_output_destroys_nothing(run):
    run("enroll g.db --name Grace club/Grace/0.jpg")
    Path("pairs.csv").write_text("a,b\nclub/Grace/0.jpg,club/Grace/0.jpg\n")
    Path("mine.mien").write_text("a model")
    for line in ("compare pairs.csv -o g.db", "compare pairs.csv -o mine.mien", "gallery export g.db pairs.csv"):
        before = (output := Path(line.split()[-1])).read_bytes()
        assert (run(line), output.read_bytes() == before) == ((2, None), True)
    assert run("gallery export g.db pairs.csv --overwrite")[0] == 0
    with pytest.raises(mien.MienError, match="is not a mien model file"):
        mien.train("club", "g.db")


@pytest.mark.parametrize("line", ["embed club/李雷 -o out.npz", "compare pairs.csv -o out.csv"])
def test_an_output_is_private_and_replaces_only_its_own_kind(run, line):
    Path("pairs.csv").write_text("a,b\nclub/Grace/0.jpg,club/Grace/0.jpg\n")
    (output := Path(line.split()[-1])).write_text("my notes")
    assert (run(line)[0], output.read_text()) == (2, "my notes")
    assert (run(f"{line} --overwrite")[0], run(line)[0], output.stat().st_mode & 0o77) == (0, 0, 0)


def test_a_model_replaces_only_a_model(tmp_path):
    model, path = mien.load(), tmp_path / "mine.mien"
    save_landmarks(path, model.finder.locator, {})
    with pytest.raises(mien.MienError, match="is not a mien model file"):
        model.save(path)
    model.save(path, overwrite=True)
    model.save(path)
    assert mien.load(path).fingerprint == model.fingerprint


def test_landmarks_are_not_written_over_their_labels(club):
    labels = Path("labels.xml")
    box = "<box top='1' left='1' width='9' height='9'><part name='00' x='2' y='2'/></box>"
    labels.write_text(f"<dataset><images><image file='club/Grace/0.jpg'>{box}</image></images></dataset>")
    with pytest.raises(mien.MienError, match="is also an input"):
        mien.train_landmarks(labels, labels, overwrite=True)
