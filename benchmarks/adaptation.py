"""Adapt and calibrate on half of a folder's people, and score the other half.

    python benchmarks/adaptation.py FOLDER --model BASE.mien [--detector none] [--seeds 0 1 2]

The base must not have seen these people. Each seed's split is used both ways round. A refusal counts as the base.
"""

import argparse
import time

import numpy as np

import mien
from mien.training.adaptation import adapt, recalibrate
from mien.training.figures import measure
from mien.training.sources import Reader
from mien.training.trials import trials_of

COLUMNS = ("eer", "log_loss", "far", "false_accepts", "true_accepts", "seconds", "refused")


def halves(people, seeds):
    names = np.unique(people)
    for seed in seeds:
        half = np.isin(people, np.random.default_rng(seed).permutation(names)[: len(names) // 2])
        yield from (half, ~half)


def run(change, base, learned, scored):
    start = time.process_time()
    try:
        model, refused = change(base, learned), False
    except mien.NoGainError:
        model, refused = base, True
    seconds = time.process_time() - start
    figures = measure(model.decision, trials_of(model.embedding, scored, np.random.default_rng(0)))
    return [(figures | {"seconds": seconds, "refused": refused})[column] for column in COLUMNS]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--model", required=True)
    parser.add_argument("--detector")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    base = mien.load(arguments.model, detector=arguments.detector)
    start = time.process_time()
    [faces] = Reader(base.finder).read(arguments.folder)
    print(f"finding the faces of both halves took {time.process_time() - start:.0f} CPU seconds")
    print(" " * 10, *(f"{column:>13}" for column in COLUMNS), " eer of each half")
    for name, change in {"base": lambda model, _: model, "calibrate": recalibrate, "adapt": adapt}.items():
        rows = [run(change, base, faces[half], faces[~half]) for half in halves(faces.people, arguments.seeds)]
        means = (f"{mean:13.4g}" for mean in np.mean(rows, axis=0))
        print(f"{name:10}", *means, "", *(f"{row[0]:.4f}" for row in rows), flush=True)


if __name__ == "__main__":
    main()
