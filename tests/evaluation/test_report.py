import re

import numpy as np
import pytest

from mien.evaluation.measures import GroupRates, Rate, Reliability, ScoreCounts
from mien.evaluation.reports.page import Mistake, ReportData, render

pytestmark = pytest.mark.filterwarnings("error")


def test_full_report_is_self_contained_and_keeps_text_as_text(tmp_path):
    rng = np.random.default_rng(0)
    same, name = np.arange(400) < 100, '"><b>李雷</b>'
    scores = rng.normal(2.0 * same)
    data = ReportData(
        title=name,
        figures={f"{name}{i}": name for i in range(6)},
        counts=ScoreCounts.of(scores, same),
        verdicts={name: {name: name}},
        omitted=[name],
        notes=[name],
        threshold=1.0,
        reliability=Reliability.of(1 / (1 + np.exp(-scores)), same),
        cmc=np.array([0.8, 0.9, 1.0]),
        groups=[GroupRates(name, 3, Rate(0.125, 0.00031, 0.4, 1200), None)],
        mistakes=[Mistake(rng.random((30, 20)), tmp_path / "gone.jpg", True, -1.0, (name, name))],
    )
    page = render(data)
    assert "<b>李雷" not in page and "&lt;b&gt;李雷" in page
    assert re.findall(r'(?:src|href)="([^;"]*)', page) == ["data:image/svg+xml"] * 5 + ["data:image/jpeg"]
    assert all(text in page for text in ("12.5%", "0.031% to 40%", "unreadable"))


@pytest.mark.parametrize("scores", [[1.0, 0.0], [0.5, 0.5]])
def test_smallest_report(scores):
    page = render(ReportData(title="t", figures={}, counts=ScoreCounts.of(scores, [1, 0])))
    assert page.count("<img") == 3
