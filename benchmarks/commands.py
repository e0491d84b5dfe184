"""Time each command on a small input and on one ten times the size: `python benchmarks/commands.py DATA`."""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from mien.datasets.folder import read_people


def measure(folder, arguments, **environment):
    """Processor seconds, peak megabytes and any complaint. Statuses 1 and 3 are verdicts."""
    command = [sys.executable, "-m", "mien", *arguments.split()]
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        note = "".join(errors.read().decode().splitlines()[-1:]) if os.waitstatus_to_exitcode(status) == 2 else ""
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, note


def run(folder, arguments):
    return "{:.2f} s, {:.0f} MB {}".format(*measure(folder, arguments)).strip()


def against(folder, verify, source):
    """This version and the one in `source` take turns."""
    versions = {}, {"PYTHONPATH": str(source.resolve())}
    print("| `verify` | Seconds | The other version | Ratio |\n|---|---|---|---|")
    for label, caches in (("The first run", [0]), ("Later runs", [0] * 7)):
        turns = [
            [measure(folder, verify, NUMBA_CACHE_DIR=f"{folder}/compiled{cache}", **version)[0] for version in versions]
            for cache in caches
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(f"| {label} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


def lay_out(folder, photos, people, labelled):
    """Two groups of `people` with four photos each, a list that pairs each photo with the next, and labelled faces."""
    chosen = [(name, paths[:4]) for name, paths in photos.items() if len(paths) >= 4]
    links = {
        f"{group}/{name}/{path.name}": path
        for group, start in (("people", 0), ("new", people))
        for name, paths in chosen[start : start + people]
        for path in paths
    }
    for label in sorted(labelled.rglob("*.pts"))[: 4 * people]:
        links |= {f"labelled/{path.name}": path for path in (label, label.with_suffix(".jpg"))}
    for name, path in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(path.resolve())
    names = list(links)[: 4 * people]
    (folder / "pairs.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in itertools.pairwise(names)))
    return names


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds lfw/images and 300w/train")
    parser.add_argument("--people", type=int, default=10, help="in the small input")
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="time only `verify`, beside the mien in it")
    parser.add_argument(
        "--only", nargs="+", metavar="COMMAND", help="time only these; some need an earlier one's output"
    )
    arguments = parser.parse_args()
    collection, photos = read_people(arguments.data / "lfw/images"), {}
    labelled = arguments.data / "300w/train"
    for path, person in zip(collection.paths, collection.people, strict=True):
        photos.setdefault(person, []).append(path)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        names = lay_out(small, photos, arguments.people, labelled)
        lay_out(large, photos, 10 * arguments.people, labelled)
        verify = f"verify {names[0]} {names[1]}"
        if arguments.against:
            return against(small, verify, arguments.against)
        print("| Command | Cost |\n|---|---|")
        for command in (verify, f"enroll warm.db {Path(names[0]).parent.parent}", "cluster people"):  # to compile
            run(small, command)
        for label, command in (("verify", verify), ("verify --explain", f"{verify} --explain x.png")):
            print(f"| `{label}` | {run(small, command)} |")
        for command in ("--help", "info"):
            print(f"| `{command}` | {run(small, command)} |", flush=True)
        print(f"\n| Command | {len(names)} photos | {10 * len(names)} photos |\n|---|---|---|")
        for label, command in (
            ("detect", "detect people"),
            ("embed", "embed people -o out.npz"),
            ("compare", "compare pairs.csv -o out.csv"),
            ("enroll", "enroll club.db people --face centre"),
            ("identify", "identify club.db people"),
            ("identify --face all", "identify club.db people --face all"),
            ("cluster", "cluster people -o groups.csv"),
            ("find", f"find {names[0]} people"),
            ("audit", "audit people"),
            ("gallery show", f"gallery show club.db {Path(names[0]).parent.name}"),
            ("gallery rename", f"gallery rename club.db {Path(names[-1]).parent.name} Someone"),
            ("gallery list", "gallery list club.db"),
            ("gallery verify", f"gallery verify club.db {Path(names[0]).parent.name} {names[1]}"),
            ("gallery export", "gallery export club.db copy.db"),
            ("gallery import", "gallery import other.db copy.db"),
            ("gallery remove", f"gallery remove club.db {Path(names[0]).parent.name}"),
            ("train", "train people -o own.mien --face centre"),
            ("calibrate", "calibrate new -o calibrated.mien --face centre"),
            ("train --from", "train new -o adapted.mien --face centre --from default"),
            ("evaluate folder", "evaluate folder new --face centre"),
            ("enroll --model", "enroll own.db people --face centre --model own.mien"),
            ("gallery upgrade", "gallery upgrade own.db people --face centre --drop-missing"),
            ("train-landmarks", "train-landmarks labelled -o landmarks.mien"),
        ):
            if not arguments.only or label in arguments.only:
                print(f"| `{label}` | {run(small, command)} | {run(large, command)} |", flush=True)


if __name__ == "__main__":
    main()
