"""A throwaway PostgreSQL server, from the programs that Debian's `postgresql` installs."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
PASSWORD = "s3cr3t-word"


class Postgres:
    """It listens only on a socket in its own folder. PostgreSQL refuses to run as root, so root runs it as nobody."""

    def __enter__(self):
        self._folder, self._numbers = Path(tempfile.mkdtemp(prefix="mien-")), count()
        self._user = "nobody" if os.geteuid() == 0 else None
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._run("initdb", "--no-sync", "--username=mien", "--auth=scram-sha-256", "--pwfile=password")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        # Only the server is crashed, never the machine. With fsync, recovery would flush every test's database first.
        self._run("pg_ctl", "start", "--log=log", "-o", f"-h '' -k {self._folder} -c fsync=off")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def database(self):
        """The address of a new, empty database."""
        name = f"gallery{next(self._numbers)}"
        with psycopg.connect(self._address("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._address(name)

    def _address(self, name):
        return f"postgresql://mien:{PASSWORD}@/{name}?host={self._folder}"

    def _run(self, program, *arguments):
        command = [Path(INITDB).resolve().with_name(program), *arguments, "--pgdata=data"]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)
