"""Time each command on a small input and on one ten times the size: `python benchmarks/commands.py DATA`.

It exits with an error if a command fails. `serve` is timed by server.py, and `evaluate papers` is not timed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    """`needs` is the job that makes its input. The names in braces are filled in by `commands_in`."""

    arguments: str
    needs: str | None = None


SINGLE = {
    "verify": Job("verify {photo} {second}"),
    "verify --explain": Job("verify {photo} {second} --explain why.png"),
    "--help": Job("--help"),
    "info": Job("info"),
}
SCALED = {
    "detect": Job("detect people"),
    "embed": Job("embed people -o out.npz"),
    "compare": Job("compare pairs.csv -o out.csv"),
    "enroll": Job("enroll club.db people --face centre"),
    "identify": Job("identify club.db people", "enroll"),
    "identify --face all": Job("identify club.db people --face all", "enroll"),
    "identify --face all, a clip": Job("identify club.db clip.mp4 --face all", "enroll"),
    "verify, a clip": Job("verify {photo} clip.mp4"),
    "cluster": Job("cluster people -o groups.csv"),
    "cluster --report --links": Job("cluster people --report groups.html --links groups"),
    "find": Job("find {photo} people"),
    "audit": Job("audit people"),
    "gallery show": Job("gallery show club.db {first}", "enroll"),
    "gallery list": Job("gallery list club.db", "enroll"),
    "gallery verify": Job("gallery verify club.db {first} {second}", "enroll"),
    "gallery export": Job("gallery export club.db copy.db", "enroll"),
    "gallery import": Job("gallery import other.db copy.db", "gallery export"),
    "gallery recalibrate": Job("gallery recalibrate club.db default", "enroll"),
    "gallery rename": Job("gallery rename club.db {last} Someone", "enroll"),
    "gallery remove": Job("gallery remove club.db {first}", "enroll"),
    "evaluate folder": Job("evaluate folder new --face centre"),
    "evaluate folder --report": Job("evaluate folder new --face centre --report report.html"),
    "evaluate lfw --model": Job("evaluate lfw lfw --model default"),
    "evaluate ytf --model": Job("evaluate ytf ytf --model default"),
    "evaluate feret --model": Job("evaluate feret feret --model default"),
    "evaluate pasc --model": Job("evaluate pasc pasc --model default"),
    "calibrate": Job("calibrate new -o calibrated.mien --face centre"),
    "train --from": Job("train new -o adapted.mien --face centre --from default"),
    "train": Job("train people -o own.mien --face centre"),
    "enroll --model": Job("enroll own.db people --face centre --model own.mien --force", "train"),
    "gallery upgrade": Job("gallery upgrade own.db people --face centre --drop-missing", "enroll --model"),
    "train-landmarks": Job("train-landmarks labelled -o landmarks.mien"),
    "train-detector": Job("train-detector scenes/list.txt -o detector.mien --labeller yunet.onnx --effort {effort}"),
}
JOBS = SINGLE | SCALED


class Cost(NamedTuple):
    """The processor seconds of all threads and processes, and the largest process's memory."""

    seconds: float
    megabytes: float
    note: str

    def __str__(self):
        return f"{self.seconds:.2f}{self.note} | {self.megabytes:.0f}"


def measure(folder, arguments, **environment):
    command = [sys.executable, "-m", "mien", *arguments.split()]
    with tempfile.TemporaryFile("w+") as results, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=results, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        messages, status = errors.read(), os.waitstatus_to_exitcode(status)
        # A verdict, a refused change and a batch with one bad photo have other statuses than 0, but print a result.
        if status not in (0, 1, 2, 3) or not results.tell():
            sys.exit(f"`mien {arguments}` ended with status {status}:\n{messages}")
    note = " (compiled)" * ("compiling" in messages) + " (no gain)" * (status == 1 and " -o " in arguments)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, note)


def commands_in(folder, data, people):
    """Lay out the inputs, and give each job's arguments.

    Another process does the work, because a child's peak memory is never counted as less than its parent's.
    """
    script = Path(__file__).with_name("command_inputs.py")
    subprocess.run([sys.executable, script, data, folder, str(people)], check=True)
    first, *_, last = sorted((folder / "people").iterdir())
    photo, second, *_ = (path.relative_to(folder) for path in sorted(first.iterdir()))
    names = {"photo": photo, "second": second, "first": first.name, "last": last.name, "effort": people / 1000}
    return {label: job.arguments.format(**names) for label, job in JOBS.items()}


def with_needs(label):
    return {label} | with_needs(JOBS[label].needs) if label else set()


def against(folder, verify, source):
    """This version and the one in `source` take turns."""
    versions = {}, {"PYTHONPATH": str(source.resolve())}
    print("| `verify` | Seconds | The other version | Ratio |\n|---|---|---|---|")
    for label, runs in (("The first run", 1), ("Later runs", 7)):
        turns = [
            [measure(folder, verify, NUMBA_CACHE_DIR=f"{folder}/compiled", **version).seconds for version in versions]
            for _ in range(runs)
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(f"| {label} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds lfw/images, 300w/train, wider, and YuNet's file in models")
    parser.add_argument("--people", type=int, default=10, help="in the small input; at least 10")
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="time only `verify`, beside the mien in it")
    parser.add_argument("--only", nargs="+", choices=JOBS, metavar="ROW", help="time these, and those that they need")
    options = parser.parse_args()
    chosen = set().union(*map(with_needs, options.only or JOBS))
    with tempfile.TemporaryDirectory() as scratch:
        warm, small, large = (Path(scratch, name) for name in ("warm", "small", "large"))
        if options.against:
            return against(small, commands_in(small, options.data, options.people)["verify"], options.against)
        sizes = {warm: options.people, small: options.people, large: 10 * options.people}
        commands = {folder: commands_in(folder, options.data, people) for folder, people in sizes.items()}
        for jobs, folders, titles in (
            (SINGLE, [small], ["Seconds"]),
            (SCALED, [small, large], [f"{4 * sizes[folder]} photos: seconds" for folder in (small, large)]),
        ):
            print("\n| Command |", *(f"{title} | MB |" for title in titles))
            print("|---" * (1 + 2 * len(titles)) + "|")
            for label in filter(chosen.__contains__, jobs):
                measure(warm, commands[warm][label])  # to compile
                costs = (f"{measure(folder, commands[folder][label])} |" for folder in folders)
                print(f"| `{label}` |", *costs, flush=True)


if __name__ == "__main__":
    main()
