import csv
import itertools
from pathlib import Path

import numpy as np
import pytest

import mien
from mien.bulk import enrolment
from mien.bulk.comparison import COLUMNS, compare_table
from mien.bulk.embedding import embed_files, read_templates
from mien.bulk.enrolment import Tally, enroll_files
from mien.bulk.workers import Run, Summary, embed_each
from mien.datasets.folder import read_people


@pytest.fixture
def embedded(monkeypatch):
    """The name of each file that is embedded."""
    names, embed = [], mien.Model.embed
    monkeypatch.setattr(mien.Model, "embed", lambda self, path, **kw: names.append(path) or embed(self, path, **kw))
    return names


def test_embed_keeps_the_good_files_and_lists_the_bad(club):
    model, errors = mien.load(), []
    assert embed_files(model, ["club", "gone.jpg"], "out.npz", Run(2, on_error=errors.append)) == Summary(6, 2)
    paths, templates = read_templates("out.npz")
    assert [model.embed(path).to_bytes() for path in paths] == [each.to_bytes() for each in templates]
    with np.load("out.npz", allow_pickle=False) as arrays:
        assert [Path(path).name for path in arrays["failed"]] == ["empty.jpg", "gone.jpg"]
        assert (arrays["errors"].tolist(), arrays["boxes"].shape) == (errors, (6, 4))


def test_embed_overwrites_no_photo_and_nothing_with_nothing(club):
    embed_files(mien.load(), "club/李雷", "out.npz")
    for paths, output in (("typo", "out.npz"), ("club", "club/Grace/0.jpg")):
        before = Path(output).read_bytes()
        with pytest.raises(mien.DataError):
            embed_files(mien.load(), paths, output)
        assert Path(output).read_bytes() == before
    with pytest.raises(mien.DataError, match="mien embed"):
        read_templates("club/Grace/0.jpg")


def test_an_endless_stream_is_read_only_a_little_ahead():
    numbers = itertools.count()
    outcomes = embed_each(mien.load(), (f"gone-{number}.jpg" for number in numbers), Run(2))
    assert [each.split(":")[0] for each in itertools.islice(outcomes, 300)] == [f"gone-{n}.jpg" for n in range(300)]
    outcomes.close()
    assert next(numbers) < 500


def test_compare_answers_row_for_row_and_embeds_each_file_once(club, embedded):
    rows = ["Grace/0.jpg;Grace/1.jpg", "李雷\\0.jpg;../club/Grace/0.jpg", "Grace/0.jpg;=gone.jpg", ";Grace/1.jpg"]
    (club / "pairs.csv").write_text("\ufeffA;B\r\n" + "\r\n".join(rows * 2), encoding="utf-8")
    counts = compare_table(mien.load(), "club/pairs.csv", "out.csv")
    assert (len(embedded), counts["failed"], sum(counts.values())) == (4, 4, 8)
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as stream:
        table = list(csv.DictReader(stream))
    assert (tuple(table[0]), table[:3]) == (COLUMNS, table[4:7])
    expected = mien.verify("club/李雷/0.jpg", "club/Grace/0.jpg")
    assert (table[1]["verdict"], float(table[1]["score"])) == (
        expected.verdict,
        pytest.approx(expected.score, abs=1e-4),
    )
    assert (table[2]["b"], table[2]["verdict"], "gone.jpg" in table[2]["error"]) == ("'=gone.jpg", "", True)
    assert "line 5" in table[3]["error"]
    for output in (club / "pairs.csv", club / "Grace/0.jpg"):
        with pytest.raises(mien.MienError, match="another name"):
            compare_table(mien.load(), "club/pairs.csv", output)


def test_enrolment_resumes_where_it_stopped(club, embedded, monkeypatch):
    def interrupt(step, done, total):
        if done >= 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(enrolment, "_COMMIT_SECONDS", -1)
    with mien.Gallery("g.db") as gallery:
        with pytest.raises(KeyboardInterrupt):
            enroll_files(gallery, read_people(club), Run(1, progress=interrupt))
        assert enroll_files(gallery, read_people(club), Run(2)) == Tally(added=3, skipped=3, failed=1)
        assert [sum(f"Grace/{take}" in str(path) for path in embedded) for take in range(3)] == [1, 1, 1]
        assert gallery.people() == [("Grace", 3), ("李雷", 3)]


def test_one_person_over_the_limit_costs_nobody_else(club, monkeypatch):
    monkeypatch.setattr("mien.gallery.admission.MAX_POOLED", 2)
    with mien.Gallery("g.db") as gallery:
        tally = enroll_files(gallery, read_people(club))
    assert (tally.added, tally.failed, [each.cause for each in tally.refused]) == (4, 3, ["too_many"] * 2)
