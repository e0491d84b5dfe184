"""Kill a gallery's writer at random moments: `python benchmarks/gallery_kills.py`. Needs `fork`.

After each kill the gallery is opened again. It must hold just what it held before the operation, or just what the
operation leaves when it finishes; and its folder must hold nothing else but a complete export.
"""

import argparse
import dataclasses
import multiprocessing
import shutil
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from skimage.data import astronaut

import mien


def contents(path):
    with mien.Gallery(path, create=False) as gallery:
        entries = {(name, template.to_bytes()) for name, template, _ in gallery.entries()}
        return gallery.model.fingerprint, tuple(gallery.people()), frozenset(entries)


def made_up(model, prefix, count, seed):
    real, rng = model.embed(astronaut()), np.random.default_rng(seed)
    signs = rng.choice(np.array([-1, 1], np.int8), (count, len(real.vector)))
    return [(f"{prefix} {row}", dataclasses.replace(real, vector=real.vector * signs[row])) for row in range(count)]


def operations(root, model, size):
    channels = tuple(dataclasses.replace(each, step=2 * each.step) for each in model.embedding.channels)
    newer = dataclasses.replace(model, embedding=dataclasses.replace(model.embedding, channels=channels))
    members, guests = made_up(model, "member", size, 0), made_up(model, "guest", size, 1)
    renewed = made_up(newer, "member", size, 2)
    for name, entries in (("start.db", members), ("guests.db", guests)):
        with mien.Gallery(root / name, model) as gallery:
            gallery.add(entries, force=True)
    return {
        "enrol": lambda gallery: gallery.add(guests, force=True),
        "remove": lambda gallery: gallery.remove(*dict(members[::2])),
        "export": lambda gallery: gallery.export(gallery.path.with_name("copy.db")),
        "import": lambda gallery: gallery.merge(root / "guests.db", force=True),
        "upgrade": lambda gallery: gallery.upgrade(newer, renewed),
    }


def run(root, operation, patience):
    """Returns the time taken, whether it was killed, what the gallery and the export hold, and any other files."""
    shutil.rmtree(folder := root / "work", ignore_errors=True)
    folder.mkdir()
    path, context = Path(shutil.copy(root / "start.db", folder / "g.db")), multiprocessing.get_context("fork")
    opened = context.Event()

    def work():
        with mien.Gallery(path) as gallery:
            opened.set()
            operation(gallery)

    (writer := context.Process(target=work)).start()
    opened.wait(60)
    start = time.perf_counter()
    writer.join(patience)
    seconds = time.perf_counter() - start
    writer.kill()
    writer.join()
    if writer.exitcode > 0:
        raise SystemExit("the writer failed by itself")
    state = contents(path), contents(copy) if (copy := folder / "copy.db").exists() else None
    return seconds, writer.exitcode < 0, state, [each for each in folder.iterdir() if each not in (path, copy)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="by default the bundled one")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--size", type=int, default=1000, help="members")
    options, rng, counts = parser.parse_args(), np.random.default_rng(0), Counter()
    with tempfile.TemporaryDirectory() as name:
        chosen = operations(root := Path(name), mien.load(options.model), options.size)
        before = contents(root / "start.db"), None
        finished = {name: run(root, operation, None) for name, operation in chosen.items()}
        for name in islice(cycle(chosen), options.kills):
            seconds, _, after, _ = finished[name]
            killed = False
            while not killed:
                _, killed, state, strays = run(root, chosen[name], rng.uniform(0, seconds))
            outcome = "as before" if state == before else "as after" if state == after else "NEITHER"
            counts[name, f"{outcome}, WITH STRAY FILES" if strays else outcome] += 1
    for (name, outcome), count in sorted(counts.items()):
        print(f"{name:8}{count:4} kills left it {outcome}")


if __name__ == "__main__":
    main()
