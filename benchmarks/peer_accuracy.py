"""A peer's accuracy on LFW View 2, by mien's rules: `python benchmarks/peer_accuracy.py LFW_FOLDER {dlib,lbph}`."""

import argparse

import numpy as np
from peers import Dlib, Lbph

from mien._internal.parallel import single_threaded
from mien.datasets.lfw import read_lfw
from mien.evaluation.measures import fold_accuracy

PEERS = {"dlib": Dlib, "lbph": Lbph}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw")
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--folds", type=int, default=10, help="the first so many; dlib takes over a minute on each")
    arguments = parser.parse_args()
    lfw, peer = read_lfw(arguments.lfw), PEERS[arguments.peer]()
    folds = lfw.folds[: arguments.folds]
    scores = []
    with single_threaded():
        for fold in folds:
            vectors = {photo: peer.embed(lfw.paths[photo].read_bytes()) for photo in np.unique(fold.pairs)}
            for a, b in ((vectors[a], vectors[b]) for a, b in fold.pairs):
                scores.append(np.nan if a is None or b is None else peer.similarity(a, b))
    same = np.concatenate([fold.same for fold in folds])
    numbers = np.repeat(np.arange(len(folds)), [len(fold.same) for fold in folds])
    accuracy = np.mean(fold_accuracy(np.array(scores), same, numbers).folds)
    print(f"accuracy {accuracy:.2%} on {len(scores)} pairs; pairs with no face: {np.isnan(scores).mean():.2%}")


if __name__ == "__main__":
    main()
