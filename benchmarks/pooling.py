"""What more photos of a person gain: `python benchmarks/pooling.py LFW/images`.

Everyone with 25 photos or more is enrolled from the first few of a random order, and probed with the last five.
The impostors are the probes of everyone else.
"""

import argparse
from collections import Counter

import numpy as np

import mien
from mien.datasets.folder import read_people

SIZES, PROBES, DRAWS = (1, 3, 5, 10, 20), 5, 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model, photos, rng = (
        mien.load(arguments.model, face="centre"),
        read_people(arguments.folder),
        np.random.default_rng(0),
    )
    people = [name for name, count in Counter(photos.people).items() if count >= SIZES[-1] + PROBES]
    paths = [[path for path, name in zip(photos.paths, photos.people, strict=True) if name == each] for each in people]
    embedded = [model.embed_batch(each[:40]) for each in paths]
    found = [[each for each in person if isinstance(each, mien.Template)] for person in embedded]
    share = sum(map(len, found)) / sum(map(len, embedded))
    orders = [[rng.permutation(person).tolist() for person in found] for _ in range(DRAWS)]
    same = np.repeat(np.eye(len(people), dtype=bool), PROBES, axis=1)
    print(f"{len(people)} people; a face in {share:.2%} of their photos, and a probe without one is not `same`\n")
    print("| Photos pooled | `same` | `different` | False accepts |\n|---|---|---|---|")
    for size in SIZES:
        rates = []
        for order in orders:
            enrolled = mien.Templates.of([model.pool(person[:-PROBES][:size]) for person in order])
            probes = mien.Templates.of([probe for person in order for probe in person[-PROBES:]])
            verdicts = model.decision.verdicts(model.judge_all(enrolled, probes))
            rates.append(
                [share * np.mean(verdicts[same] > 0), np.mean(verdicts[same] < 0), np.mean(verdicts[~same] > 0)]
            )
        print("| {} | {:.1%} | {:.2%} | {:.3%} |".format(size, *np.mean(rates, axis=0)))


if __name__ == "__main__":
    main()
