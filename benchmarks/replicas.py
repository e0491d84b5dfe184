"""Two replicas of `mien serve` on one throwaway PostgreSQL, while the database crashes and a replica is killed.

It fails if a replica misses an acknowledged change in its next request, if one is lost, or if an outage gives anything
but 503. It needs Debian's `postgresql`.
"""

import argparse
import base64
import http.client
import itertools
import json
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from wire import CLIENTS, made_up, portrait, serving

import mien

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from postgres import Postgres

ALLOWED = {"database down": {503}, "replica killed": {"no answer"}}


def call(port, method, path, **fields):
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(
                method, path, json.dumps(fields) if fields else None, {"Content-Type": "application/json"}
            )
            response = connection.getresponse()
            return response.status, json.load(response)
    except (OSError, http.client.HTTPException):
        return "no answer", None


class Trial:
    def __init__(self, ports):
        self.ports, self.phase, self.over = ports, "healthy", threading.Event()
        self.enrolled, self.removed, self.faults = set(), set(), []
        self.statuses = defaultdict(list)
        self.real = mien.load().embed(portrait(1, 250))

    def expect(self, replica, wanted, *request, **fields):
        """The answer if it has the `wanted` status. Another is a fault, unless an outage explains it."""
        phase = self.phase
        status, answer = call(self.ports[replica], *request, **fields)
        phase = self.phase if self.phase in ALLOWED else phase  # an outage may have begun meanwhile
        self.statuses[phase].append(status)
        if status == wanted:
            return answer
        if status not in ALLOWED.get(phase, ()):
            self.faults.append(f"{phase}: {' '.join(request)} gave {status}, not {wanted}")
        time.sleep(0.05)
        return None

    def client(self, number):
        """Enrols through one replica and searches through the other. Every second person is then removed."""
        rng = np.random.default_rng(number)
        for turn in itertools.takewhile(lambda _: not self.over.is_set(), itertools.count()):
            name, (here, there) = f"person-{number}-{turn}", rng.permutation(2)
            photo = base64.b64encode(made_up(self.real, rng).to_bytes()).decode()
            if not self.expect(here, 200, "POST", "/enroll", name=name, photo=photo, force=True):
                continue
            if (found := self.expect(there, 200, "POST", "/identify", photo=photo)) and found["name"] != name:
                self.faults.append(f"the other replica did not find {name}")
            if (number + turn) % 2:
                self.enrolled.add(name)
            elif self.expect(there, 200, "DELETE", f"/people?name={name}"):
                self.removed.add(name)
                self.expect(here, 404, "GET", f"/templates?name={name}")

    def await_readiness(self):
        started = time.perf_counter()
        while any(call(port, "GET", "/ready")[0] != 200 for port in self.ports):
            if time.perf_counter() > started + 30:
                sys.exit("a replica did not recover")
            time.sleep(0.05)
        return time.perf_counter() - started

    def check_gallery(self):
        for replica in range(2):
            names = {person["name"] for person in self.expect(replica, 200, "GET", "/people")}
            self.faults += [f"{name} was lost" for name in self.enrolled - names]
            self.faults += [f"{name} came back" for name in self.removed & names]


def disturb(trial, database, kill, replace, seconds):
    time.sleep(seconds)
    trial.phase = "database down"
    database.stop()
    trial.faults += ["ready without a database" for port in trial.ports if call(port, "GET", "/ready")[0] != 503]
    time.sleep(seconds)
    database.start()
    print(f"Both replicas were ready {trial.await_readiness():.2f} s after the database")
    trial.phase = "recovered"
    time.sleep(seconds)
    trial.phase = "replica killed"
    kill()
    trial.ports[0] = replace()
    trial.await_readiness()
    trial.phase = "replaced"
    time.sleep(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=5, help="of each phase")
    seconds = parser.parse_args().seconds
    with Postgres() as database, ExitStack() as replicas, ThreadPoolExecutor(CLIENTS) as threads:
        address = database.database()

        def replica(_=None):
            return replicas.enter_context(serving("--gallery", address, "--jobs", 2))

        ports, servers = zip(*threads.map(replica, range(2)), strict=True)
        trial = Trial(list(ports))
        clients = [threads.submit(trial.client, number) for number in range(CLIENTS)]
        try:
            disturb(trial, database, servers[0].kill, lambda: replica()[0], seconds)
        finally:
            trial.over.set()
        for client in clients:
            client.result()
        trial.check_gallery()
    for phase, statuses in trial.statuses.items():
        print(f"{phase:15}", dict(Counter(statuses)))
    print(f"{len(trial.enrolled):,} people were to stay and {len(trial.removed):,} to go; {len(trial.faults)} faults")
    if trial.faults or not (trial.enrolled and trial.removed):
        sys.exit("\n".join(trial.faults[:10]) or "nothing was acknowledged")


if __name__ == "__main__":
    main()
