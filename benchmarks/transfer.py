"""Does the false-accept rate hold on a collection that calibration has not seen? `python benchmarks/transfer.py DATA`

It trains the default recipe on LFW View 1's training people, with three other collections and without each in turn.
"""

import argparse
from pathlib import Path

import numpy as np

from mien.datasets.lfw import read_lfw
from mien.evaluation.bench import Bench
from mien.evaluation.cache import Cache
from mien.model.recipes import RECIPES
from mien.training.figures import measure
from mien.training.pipeline import train
from mien.training.trials import MOST_FACES, choose_faces, trials_of


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, help="as for mien evaluate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="write the model that is calibrated on them all")
    parser.add_argument("--base", type=Path, help="only write a model that has seen none of them")
    arguments = parser.parse_args()
    data, bench, recipe = arguments.data, Bench(cache=Cache(arguments.cache)), RECIPES["default"]
    lfw = read_lfw(data / "lfw", view=1)
    faces = bench.find("LFW", lfw.paths, lfw.people, "centre")
    faces = faces[np.isin(faces.sources, lfw.folds[0].photos)]
    if arguments.base:
        train(recipe, bench.finder, faces, seed=arguments.seed).save(arguments.base)
        return
    others = [bench.folder(data / "orl"), bench.folder(data / "ytf/frames"), bench.folder(data / "yaleb", crops=True)]
    missed = [len(other.failures) / (len(other) + len(other.failures)) for other in others]
    others = [other.distinct() for other in others]
    whole = train(recipe, bench.finder, faces, others, seed=arguments.seed)
    if arguments.save:
        whole.save(arguments.save)
    print("| Collection | No face | False accepts | True accepts | Left out: false accepts | True accepts |")
    print("|---|---|---|---|---|---|")
    for other, share in zip(others, missed, strict=True):
        without = train(
            recipe, bench.finder, faces, [each for each in others if each is not other], seed=arguments.seed
        )
        rng = np.random.default_rng(arguments.seed)
        unseen = choose_faces(other[~np.isin(other.people, faces.people)], MOST_FACES, rng)
        figures = (
            whole.card["figures"][other.name],
            measure(without.decision, trials_of(without.embedding, unseen, rng)),
        )
        # A pair with a photo in which no face was found is not accepted.
        rates = (f"{each['false_accepts']:.3%} | {each['true_accepts'] * (1 - share) ** 2:.1%}" for each in figures)
        print(f"| {other.name} | {share:.1%} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
