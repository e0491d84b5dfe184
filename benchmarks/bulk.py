"""Time `mien embed` on one core and on more, and watch its memory: `python benchmarks/bulk.py PHOTO_FOLDER`.

`--files 100000` is the full memory run. Those files are links to 20 photos; `--empty 0.9` makes nine in ten of them
empty files, which fail quickly.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

import mien
from mien._internal.parallel import cores
from mien.bulk.embedding import embed_files
from mien.bulk.workers import Run
from mien.images.folders import find_photos


def scaling(folder, photos, repeats):
    model = mien.load()
    embed_files(model, photos[:20], folder / "out.npz")
    times = {jobs: [] for jobs in sorted({1, 2, cores()})}
    for _ in range(repeats):
        for jobs, taken in times.items():
            start = time.perf_counter()
            embed_files(model, photos, folder / "out.npz", Run(jobs))
            taken.append(time.perf_counter() - start)
    print(f"jobs  photos a second  speed-up   ({len(photos):,} photos, median of {repeats})")
    for jobs, taken in times.items():
        seconds = statistics.median(taken)
        print(f"{jobs:4}  {len(photos) / seconds:15.0f}  {statistics.median(times[1]) / seconds:7.2f}x")


def peak_memory(folder, photos, count, empty):
    """Of the command and its children, in megabytes, sampled twenty times a second."""
    root = folder / str(count)
    for index in range(count):
        photo = photos[index % 20].resolve()
        path = root / str(index // 1000) / f"{index}{photo.suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch() if index // 20 % 10 < 10 * empty else path.symlink_to(photo)
    command = [Path(sys.executable).with_name("mien"), "embed", root, "-o", folder / "out.npz"]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            time.sleep(0.05)
        print(f"{count:7,}  {peak / 1e6:7.0f}  {process.stdout.read().rpartition(': ')[2].strip()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    parser.add_argument("--timed", type=int, default=2500, help="photos to time")
    parser.add_argument("--repeats", type=int, default=1, help="0 skips the timing")
    parser.add_argument("--files", type=int, default=4000, help="files in the larger memory run; 0 skips both")
    parser.add_argument("--empty", type=float, default=0)
    arguments = parser.parse_args()
    photos = list(islice(find_photos(arguments.photos), arguments.timed))
    with tempfile.TemporaryDirectory() as name:
        if arguments.repeats:
            scaling(Path(name), photos, arguments.repeats)
        if arguments.files:
            print("\n  files  peak MB")
            for count in (1000, arguments.files):
                peak_memory(Path(name), photos, count, arguments.empty)


if __name__ == "__main__":
    main()
