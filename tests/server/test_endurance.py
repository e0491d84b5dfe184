"""Short runs of the benchmarks, which exit with an error if the service breaks a promise."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from postgres import INITDB


def run(script, *arguments):
    command = [sys.executable, Path(__file__).parents[2] / "benchmarks" / script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_malformed_and_oversized_requests_give_no_500_and_stay_under_1_gb():
    assert "'413':" in run("server.py", "--soak", "120")


def test_two_replicas_agree_and_lose_nothing_through_outages():
    if not INITDB:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's initdb")
    assert "503:" in run("replicas.py", "--seconds", "0.5")
