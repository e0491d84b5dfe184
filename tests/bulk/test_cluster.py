import subprocess
import sys

import distributed
import pytest

import mien
from mien.bulk import cluster
from mien.bulk.workers import Run, embed_each
from mien.images import reduction
from mien.images.folders import find_photos


@pytest.fixture
def scheduler():
    with distributed.LocalCluster(0, host="127.0.0.1", protocol="tcp", dashboard_address=None) as local:
        yield local


def test_a_cluster_that_loses_a_worker_gives_the_local_results(club, scheduler):
    def comparable(outcome):
        return outcome if isinstance(outcome, str) else outcome.to_bytes()

    model, paths, address = mien.load(), list(find_photos("club")), scheduler.scheduler_address
    expected = list(map(comparable, embed_each(model, paths)))
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads=1", "--host=127.0.0.1"]
    workers = [
        subprocess.Popen([*command, "--no-nanny", "--no-dashboard"], cwd=club, stderr=subprocess.DEVNULL)
        for _ in range(2)
    ]
    try:
        scheduler.wait_for_workers(2, timeout=120)
        outcomes = embed_each(model, paths * 12, Run(scheduler=address))
        results = [next(outcomes)]
        workers[0].kill()
        results += outcomes
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    assert list(map(comparable, results)) == expected * 12


def test_a_scheduler_that_has_gone_is_one_line(club, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    address = scheduler.scheduler_address
    scheduler.close()
    with pytest.raises(mien.MienError, match="can't reach a Dask scheduler"):
        list(embed_each(mien.load(), ["club/Grace/0.jpg"], Run(scheduler=address)))


def test_the_scheduler_needs_no_mien(tmp_path):
    code = "import sys; sys.modules['mien'] = None; from distributed.cli.dask_scheduler import main; main()"
    where = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    file = f"--scheduler-file={tmp_path / 'scheduler.json'}"
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", file, "--host=127.0.0.1", "--no-nanny", *where[2:]]
    commands = [sys.executable, "-c", code, file, *where], worker
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with distributed.Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            address = client.scheduler.address
        assert list(cluster.distributed_map(address, reduction, 5000, [10, 20000])) == [4, 16]
    finally:
        for process in processes:
            process.kill()
            process.wait()
