import itertools
import os
import time
from contextlib import closing

import psutil
import pytest

import mien
from mien.bulk import processes
from mien.bulk.processes import local_map
from mien.bulk.workers import Run, embed_each

# A child process can import `eval`, but no function of this file.
WHERE = "(__import__('os').getpid(), number, 1 / divisor)"


def tasks(state):
    for number in range(30_000):
        time.sleep(0.002)
        yield state | {"number": number}


@pytest.mark.parametrize("ending", ["closed", "killed", "raised"])
def test_work_moves_to_a_process_which_ends_with_the_job(ending):
    state = {"divisor": 1}
    with closing(local_map(2, eval, WHERE, tasks(state))) as outputs:
        child = next(pid for count, (pid, number, _) in enumerate(outputs) if count == number and pid != os.getpid())
        if ending == "killed":
            psutil.Process(child).kill()
        state["divisor"] = int(ending != "raised")
        if ending != "closed":
            with pytest.raises(mien.MienError if ending == "killed" else ZeroDivisionError):
                list(outputs)
    assert not psutil.pid_exists(child)


def test_a_process_makes_the_same_templates(club, monkeypatch):
    asked, ask = [], processes._Process.ask
    monkeypatch.setattr(processes._Process, "ask", lambda self, request: asked.append(1) or ask(self, request))
    monkeypatch.setattr(processes, "TASKS_BEFORE_PROCESSES", 1)
    model, paths = mien.load(), ["club/Grace/0.jpg", "club/李雷/0.jpg"]
    expected = itertools.cycle([model.embed(path).to_bytes() for path in paths])
    with closing(embed_each(model, paths * 3000, Run(2))) as outcomes:
        for outcome in itertools.takewhile(lambda _: len(asked) < 15, outcomes):
            assert outcome.to_bytes() == next(expected)
    assert len(asked) >= 15
