"""Do the rates hold in conditions and on cameras that training has not seen? `python benchmarks/transfer.py DATA`

It trains the default recipe on `celeba/train` without the conditions in `--without`, and paints those on people of
`celeba/test`. With `--cameras` it also calibrates that embedding without ORL and without Yale B, and scores each there.
With `--model` it trains nothing, and paints the conditions for that model.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import mien
from mien._internal.parallel import limited
from mien.model.detectors import make_finder
from mien.model.recipes import RECIPES
from mien.training.calibration import Collection, calibrate
from mien.training.embedding import train_embeddings
from mien.training.figures import measure
from mien.training.folds import hold_out
from mien.training.pipeline import training_trials
from mien.training.simulation import simulate
from mien.training.sources import Reader
from mien.training.trials import Side, Trials, trials_between, trials_of

SETUPS, PEOPLE = 8, 25  # of each condition, and in each setup


def read(finder, folder, face="centre"):
    return Reader(finder, face, notify=lambda line: None).read(folder)[0]


def paint(embedding, decision, finder, faces, conditions, rng):
    print("| Condition | Both sides: false accepts | `same` | One side: false accepts | `same` | `different` |")
    print("|---|---|---|---|---|---|")
    for name in conditions:
        both, one = [], []
        for setup in range(SETUPS):
            clean = faces[np.isin(faces.people, rng.choice(np.unique(faces.people), PEOPLE, replace=False))]
            spoilt = Side.of(embedding, simulate(clean, [[(name, setup)]] * len(clean), finder, rng), rng)
            both.append(trials_between(embedding, spoilt, spoilt, rng))
            one.append(trials_between(embedding, spoilt, Side.of(embedding, clean, rng), rng))
        a, b = (measure(decision, Trials.join(each)) for each in (both, one))
        cells = [f"{each['false_accepts']:.3%} | {each['true_accepts']:.0%}" for each in (a, b)]
        print(f"| {name} | {' | '.join(cells)} | {b['false_rejects']:.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--without", nargs="+", required=True, metavar="CONDITION")
    parser.add_argument("--model")
    parser.add_argument("--cameras", action="store_true")
    parser.add_argument("--people", type=Path, help="paint this folder's people in place of celeba/test")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    data, rng, model = arguments.data, np.random.default_rng(0), mien.load(arguments.model)
    finder, recipe = model.finder, RECIPES["default"]
    recipe = replace(recipe, conditions={k: v for k, v in recipe.conditions.items() if k not in arguments.without})
    with limited(arguments.jobs):
        tested = read(finder, arguments.people or data / "celeba/test")
        if arguments.model:
            paint(model.embedding, model.decision, finder, tested, arguments.without, rng)
            return
        faces = read(finder, data / "celeba/train")
        folds = hold_out(faces.people, rng)
        embedding, *fold_models = train_embeddings(recipe, faces, folds, finder)
        own = training_trials(recipe, finder, faces, list(zip(fold_models, folds, strict=True)), rng)
        cameras = [read(finder, data / "orl"), read(make_finder("none", finder.locator), data / "yaleb")]
        others = [Collection(each.name, trials_of(embedding, each, rng), recipe.calibration.other) for each in cameras]
        paint(embedding, calibrate(recipe.calibration, own + others), finder, tested, arguments.without, rng)
        if arguments.cameras:
            print("\n| Left out | No face | False accepts | `same` |\n|---|---|---|---|")
            for camera, left_out, kept in zip(cameras, others, others[::-1], strict=True):
                figures = measure(calibrate(recipe.calibration, [*own, kept]), left_out.trials)
                missed = len(camera.failures) / (len(camera) + len(camera.failures))
                same = figures["true_accepts"] * (1 - missed) ** 2
                print(f"| {camera.name} | {missed:.1%} | {figures['false_accepts']:.3%} | {same:.1%} |", flush=True)


if __name__ == "__main__":
    main()
