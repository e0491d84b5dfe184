import json
from functools import partial

import pytest

from mien.cli import main
from mien.errors import MienError
from mien.evaluation.papers import run, sweeps
from mien.evaluation.papers.lab import Lab


def test_a_stopped_run_carries_on(bench, tmp_path, monkeypatch):
    measured, stop = [], {2}

    def measure(x):
        if x in stop:
            raise KeyboardInterrupt
        if x == 3:
            raise MienError("needs more")
        measured.append(x)
        return {"accuracy": 0.5 + x / 10, "x": x}

    def steps(lab):
        return ((str(x), partial(measure, x)) for x in (1, 2, 3))

    monkeypatch.setattr(run, "EXPERIMENTS", {"line": (steps, "x")})
    with pytest.raises(KeyboardInterrupt):
        run.run_experiments(tmp_path, tmp_path / "out", bench)
    stop.clear()
    results = run.run_experiments(tmp_path, tmp_path / "out", bench)
    assert measured == [1, 2] and results["line"]["3"] == {"error": "needs more"}
    assert json.loads((tmp_path / "out/results.json").read_text()) == results
    assert run.run_experiments(tmp_path, tmp_path / "out", bench) == results  # it knows its own files again
    assert (tmp_path / "out/papers-line.png").read_bytes().startswith(b"\x89PNG")


def test_another_program_s_results_are_left_alone(bench, tmp_path):
    (tmp_path / "results.json").write_text('{"mine": 1}')
    with pytest.raises(MienError, match="already exists, and is not the results"):
        run.run_experiments(tmp_path, tmp_path, bench)
    assert (tmp_path / "results.json").read_text() == '{"mine": 1}'


def test_missing_data_is_reported_row_by_row(tmp_path, capsys):
    assert main(["evaluate", "papers", str(tmp_path), "-o", str(tmp_path / "out"), "--only", "cross-dataset"]) == 2
    assert capsys.readouterr().err.count("no such folder") == 2


def test_a_sweep_learns_and_tests_on_different_people(lfw, bench, tmp_path):
    (tmp_path / "lfw").symlink_to(lfw)
    lab = Lab(tmp_path, bench)
    row = dict(sweeps.descriptors(lab))["lbp"]()
    assert not set(lab.training.people) & set(lab.test.people)
    assert row["same_pairs"] == 5 * 6 + 3 and row["auc"] > 0.8
