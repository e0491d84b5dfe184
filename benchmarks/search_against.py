"""A whole search among a million, beside another version of mien: `python benchmarks/search_against.py OLD/src`.

Each version fills a gallery of its own with shuffles of a real template. The two then take turns, on one thread.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from wire import made_up, portrait

import mien

ROUNDS, SEARCHES = 10, 10


def serve(size):
    """Prints the median milliseconds of a few searches for each line that it reads."""
    with tempfile.TemporaryDirectory() as folder, mien.Gallery(Path(folder, "people.db")) as gallery:
        real, rng = gallery.model.embed(portrait(1, 250)), np.random.default_rng(0)
        unchecked = {} if mien.__version__.startswith("0.1.") else {"force": True}
        gallery.add(((f"member {number}", made_up(real, rng)) for number in range(size)), **unchecked)
        for _ in sys.stdin:
            times = []
            for query in [made_up(real, rng) for _ in range(SEARCHES)]:
                start = time.process_time()
                gallery.identify(query)
                times.append(time.process_time() - start)
            print(1000 * statistics.median(times), flush=True)


def turn(child):
    print(file=child.stdin, flush=True)
    return float(child.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, nargs="?", help="the folder that holds the other version of the package")
    parser.add_argument("--size", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if not arguments.source:
        return serve(arguments.size)

    def start(**environment):
        command, pipe = [sys.executable, __file__, "--size", str(arguments.size)], subprocess.PIPE
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)

    with start() as new, start(PYTHONPATH=str(arguments.source.resolve())) as old:
        ours, theirs = np.median([[turn(new), turn(old)] for _ in range(ROUNDS + 1)][1:], axis=0)
    print(f"{arguments.size:,} members: {ours:.1f} ms, against {theirs:.1f} ms, a ratio of {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
